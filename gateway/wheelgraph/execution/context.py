"""What resolvers get as `info.context`: the catalog, and what is built on top of it."""

from wheelgraph.catalog.catalog import RequestCatalog


class Context(RequestCatalog):
    __slots__ = ()
