"""Finding things by the keys that clients and routers hold."""

from collections.abc import Callable
from typing import Any

from wheelgraph_schema.catalog import Catalog, PackageView, ReleaseView
from wheelgraph_schema.model.errors import BadInputError, UpstreamUnavailableError, quoted
from wheelgraph_schema.model.files import FileRecord, kind_of
from wheelgraph_schema.model.keys import FileKey, PackageKey, parse_id, parse_purl
from wheelgraph_schema.model.names import parse_name, read_name
from wheelgraph_schema.model.versions import parse_version

_Finder = Callable[[Catalog, dict[str, Any]], object]

_ARGUMENT = "representations"
_FILE_KEY_FIELDS = {
    *("id", "package_name", "version", "source", "filename", "kind"),
    *("python_tags", "abi_tags", "platform_tags"),
}


class UnreachableFile:
    """A file whose source is down: it gives what its id says, and fails for the rest."""

    def __init__(self, from_key: FileRecord, error: UpstreamUnavailableError) -> None:
        self._from_key = from_key
        self._error = error

    def __getattr__(self, name: str) -> Any:
        if name in _FILE_KEY_FIELDS or not hasattr(self._from_key, name):
            return getattr(self._from_key, name)
        raise self._error.with_traceback(None)


def find_package(catalog: Catalog, argument: str, name: str) -> PackageView | None:
    package = catalog.package(parse_name(name, argument))
    return package if package.exists() else None


def release_key_of(catalog: Catalog, text: str, argument: str) -> tuple[PackageView, str]:
    purl = parse_purl(text, argument)
    if purl.version is None:
        raise BadInputError(
            argument, f"{quoted(text)} has no version. Add one, as in pkg:pypi/flask@3.0.0."
        )
    return catalog.package(purl.name, purl.repository_url), purl.version


def find_node(catalog: Catalog, token: str) -> PackageView | ReleaseView | FileRecord | None:
    key = parse_id(token)
    if isinstance(key, PackageKey):
        return find_package(catalog, "id", key.name)
    if isinstance(key, FileKey):
        return catalog.package(key.name).file(key)
    return catalog.package(key.name).release(key.version, exact_first=key.is_exact)


def entity_finder(catalog: Catalog, type_prefix: str) -> Callable[[Any], object]:
    """Any well-formed key gives an object: a null would take other subgraphs' fields with it."""
    package_type = f"{type_prefix}Package"
    finders = {type_prefix + name: finder for name, finder in _ENTITY_FINDERS.items()}

    def find(representation: Any) -> object:
        # Routers send this key by the hundred, so it is taken before all the checks.
        if type(representation) is dict and representation.get("__typename") == package_type:
            text = representation.get("name")
            if type(text) is str and (name := read_name(text)):
                return catalog.package(name)
        return _find_entity(catalog, finders, representation)

    return find


def _find_entity(catalog: Catalog, finders: dict[str, _Finder], representation: Any) -> object:
    if not isinstance(representation, dict):
        raise BadInputError(_ARGUMENT, f"each must be an object, not {quoted(representation)}.")
    typename = representation.get("__typename")
    if not isinstance(typename, str) or typename not in finders:
        problem = f"__typename must be one of {', '.join(finders)}, not {quoted(typename)}."
        raise BadInputError(_ARGUMENT, problem)
    return finders[typename](catalog, representation)


def _key_field(representation: dict[str, Any], field: str) -> str:
    value = representation.get(field)
    if not isinstance(value, str):
        problem = "is missing" if value is None else f"must be a string, not {quoted(value)}"
        raise BadInputError(_ARGUMENT, f"the key field {field} {problem}.")
    return value


def _package_entity(catalog: Catalog, representation: dict[str, Any]) -> PackageView:
    if representation.get("name") is not None or "purl" not in representation:
        return catalog.package(parse_name(_key_field(representation, "name"), _ARGUMENT))
    purl = parse_purl(_key_field(representation, "purl"), _ARGUMENT)
    return catalog.package(purl.name, purl.repository_url)


def _release_entity(catalog: Catalog, representation: dict[str, Any]) -> ReleaseView:
    has_coordinates = representation.get("packageName") and representation.get("version")
    if "purl" in representation and not has_coordinates:
        package, version = release_key_of(catalog, _key_field(representation, "purl"), _ARGUMENT)
    else:
        package = catalog.package(parse_name(_key_field(representation, "packageName"), _ARGUMENT))
        version = parse_version(_key_field(representation, "version"), _ARGUMENT)
    try:
        return package.release(version) or package.listed(version)
    except UpstreamUnavailableError:
        return package.listed(version)


def _file_entity(catalog: Catalog, representation: dict[str, Any]) -> FileRecord | UnreachableFile:
    token = _key_field(representation, "id")
    key = parse_id(token, _ARGUMENT)
    if not isinstance(key, FileKey):
        raise BadInputError(_ARGUMENT, f"{quoted(token)} is not the id of a file.")
    from_key = FileRecord(key.name, key.version, key.source, key.filename, kind_of(key.filename))
    try:
        return catalog.package(key.name).file(key) or from_key
    except UpstreamUnavailableError as error:
        return UnreachableFile(from_key, error)


_ENTITY_FINDERS: dict[str, _Finder] = {
    "Package": _package_entity,
    "Release": _release_entity,
    "File": _file_entity,
}
