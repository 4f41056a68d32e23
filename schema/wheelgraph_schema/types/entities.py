"""The field through which federation routers reach this subgraph's entities."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from typing import Annotated, Any, Union

import strawberry
from strawberry.federation.schema import FederationAny

from wheelgraph_schema.context import Context
from wheelgraph_schema.documents.advisories import find_advisories
from wheelgraph_schema.documents.package import if_up
from wheelgraph_schema.model.advisories import parse_advisory_id
from wheelgraph_schema.model.errors import BadInputError, UpstreamUnavailableError, quoted
from wheelgraph_schema.model.files import kind_of
from wheelgraph_schema.model.keys import FileKey, parse_id, parse_purl
from wheelgraph_schema.model.names import parse_name, read_name
from wheelgraph_schema.model.versions import parse_version
from wheelgraph_schema.types.declare import Info, about, resolver
from wheelgraph_schema.types.file import File, UnreachableFile
from wheelgraph_schema.types.package import Package
from wheelgraph_schema.types.query import package_named, package_of_purl, parse_release_purl
from wheelgraph_schema.types.release import Release
from wheelgraph_schema.types.vulnerability import (
    PackageVulnerability,
    UnreachableVulnerability,
    VulnerabilityById,
)

_ARGUMENT = "representations"

Representation = dict[str, Any]
Finders = dict[str, Callable[[Context, Representation], object]]
Representations = Annotated[
    list[FederationAny], about("Each has a `__typename` and the fields of one key.")
]


def entity_queries(type_prefix: str, added: dict[str, type]) -> type:
    """A root type with `_entities`, in place of Strawberry's, where one bad key fails them all.

    `added` has the entity types of added fields, by name. Strawberry finds those.
    """
    finders: Finders = {
        f"{type_prefix}Package": _package,
        f"{type_prefix}Release": _release,
        f"{type_prefix}File": _file,
        f"{type_prefix}PackageVulnerability": _vulnerability,
    }

    def ours(info: Info, representations: Representations) -> Iterator[object]:
        info.context.check_list_size(len(representations), _ARGUMENT)
        return _find_each(info.context, finders, representations)

    def with_added(info: Info, representations: Representations) -> Iterator[object]:
        info.context.check_list_size(len(representations), _ARGUMENT)
        others = dict.fromkeys(added, partial(_added_entity, info))
        return _find_each(info.context, finders | others, representations)

    members: Any = (File, Package, PackageVulnerability, Release, *added.values())
    union = strawberry.union("_Entity", description="What a federation router can ask for by key.")
    entity: Any = Annotated[Union[members], union]  # noqa: UP007  `|` cannot take a tuple.
    description = "For federation routers: an object for each well-formed key, in order."
    declare = resolver(
        description, list[entity | None], name="_entities", needs_whole_info=bool(added)
    )
    namespace = {"entities": declare(with_added if added else ours), "__module__": __name__}
    return strawberry.type(type("EntityQueries", (), namespace))


def _find_each(context: Context, finders: Finders, keys: Sequence[Any]) -> Iterator[object]:
    """An entity, an awaitable of one, or an error, for each key.

    Any well-formed key gives an object, as a null would take other subgraphs' fields with it.
    """
    for key in keys:
        try:
            find = finders[key["__typename"]]
        except (KeyError, TypeError):
            yield _without_a_type(key, finders)
            continue
        try:
            yield find(context, key)
        except BadInputError as error:
            yield error


def _without_a_type(key: object, finders: Finders) -> BadInputError:
    if not isinstance(key, dict):
        return BadInputError(_ARGUMENT, f"each must be an object, not {quoted(key)}.")
    names, given = ", ".join(finders), quoted(key.get("__typename"))
    return BadInputError(_ARGUMENT, f"__typename must be one of {names}, not {given}.")


def _added_entity(info: Info, _context: Context, key: Representation) -> object:
    schema: Any = info.schema
    return schema.entities_resolver(info, [dict(key)])[0]


def _key_field(key: Representation, field: str) -> str:
    value = key.get(field)
    if not isinstance(value, str):
        problem = "is missing" if value is None else f"must be a string, not {quoted(value)}"
        raise BadInputError(_ARGUMENT, f"the key field {field} {problem}.")
    return value


def _package(context: Context, key: Representation) -> Package | Awaitable[Package]:
    text = key.get("name")
    if text is None and "purl" in key:
        return package_of_purl(context, parse_purl(_key_field(key, "purl"), _ARGUMENT))
    # Routers send this key by the hundred, so the calls that word an error come last.
    name = (type(text) is str and read_name(text)) or parse_name(_key_field(key, "name"), _ARGUMENT)
    return package_named(context, name)


async def _release(context: Context, key: Representation) -> Release:
    if "purl" in key and not (key.get("packageName") and key.get("version")):
        package, version = await parse_release_purl(context, _key_field(key, "purl"), _ARGUMENT)
    else:
        package = Package(parse_name(_key_field(key, "packageName"), _ARGUMENT), context)
        version = parse_version(_key_field(key, "version"), _ARGUMENT)
    return await if_up(package.find_release(version)) or package.listed(version)


async def _file(context: Context, key: Representation) -> File:
    token = _key_field(key, "id")
    if not isinstance(parsed := parse_id(token, _ARGUMENT), FileKey):
        raise BadInputError(_ARGUMENT, f"{quoted(token)} is not the id of a file.")
    known = (*parsed, kind_of(parsed.filename))
    try:
        return await Package(parsed.name, context).find_file(parsed) or File(*known)
    except UpstreamUnavailableError as error:
        return UnreachableFile(*known, outage=error)


async def _vulnerability(context: Context, key: Representation) -> PackageVulnerability:
    text = _key_field(key, "advisoryId")
    try:
        matches = await find_advisories(context, parse_advisory_id(text, _ARGUMENT))
    except UpstreamUnavailableError as error:
        return UnreachableVulnerability(text, error)
    return VulnerabilityById(text, matches)
