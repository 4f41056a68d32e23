"""Every setting. Each is a keyword here, a flag of `wheelgraph serve` and a variable."""

import netrc
import os
import re
from collections.abc import Callable
from ipaddress import ip_network
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote, urlsplit

from pydantic import BeforeValidator, Field, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, NoDecode, PydanticBaseSettingsSource, SettingsConfigDict

from wheelgraph.settings.indexes import as_pairs, known_name, read_indexes, read_routes, split_pairs
from wheelgraph.settings.rates import read_rate
from wheelgraph.settings.secret_files import find_secrets, is_blank, read_secret
from wheelgraph.settings.variables import PREFIX, EnvironmentSource
from wheelgraph_schema.model.prefixes import TYPE_PREFIX

MIB = 1024 * 1024
OFF = "off"
PUBLIC = "public"

_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+", re.ASCII)
_TOKEN = re.compile(r"[!-~]+")
# Parentheses and backslashes have a meaning in the comment of a User-Agent.
_CONTACT = re.compile(r"(?=.*(\S@\S|https?://\S))((?![()\\])[ -~]){1,200}")


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item for item in map(str.strip, re.split("[,\n]", value)) if item]
    return value


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
PairList = Annotated[list[str], NoDecode, BeforeValidator(split_pairs)]


def _setting(default: object, group: str, unit: str, description: str, **checks: Any) -> Any:
    extra: dict[str, Any] = {"group": group, "unit": unit}
    return Field(default, description=description, json_schema_extra=extra, **checks)


def _limit(default: int, unit: str, description: str, group: str = "limits") -> Any:
    return _setting(default, group, unit, description, gt=0)


def _outside_url(what: str) -> Any:
    choices = "an address, public or off. Default: public, but off when --pypi-url is set."
    return _setting(None, "sources", "URL", f"{what}: {choices}", repr=False)


def flag_of(setting: str) -> str:
    return "--" + setting.replace("_", "-")


def first_problem(error: ValidationError) -> tuple[str | None, str]:
    """A setting that was refused and why. With no setting, the reason names a file or a folder."""
    first = error.errors()[0]
    setting = str(first["loc"][0]) if first["loc"] else None
    return setting, first["msg"].removeprefix("Value error, ")


def default_pypi_url() -> str:
    from distlib.index import DEFAULT_INDEX  # Not every command needs it.

    return str(DEFAULT_INDEX).removesuffix("/pypi")


class Settings(BaseSettings):
    """A gateway's settings, in seconds and MiB.

    Those not given are read from `WHEELGRAPH_*` variables, and else from files in `secrets_dir`.
    """

    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_ignore_empty=True,
        frozen=True,
        allow_inf_nan=False,
        # A rejected address or token must not be repeated in the error.
        hide_input_in_errors=True,
    )

    host: str = _setting("127.0.0.1", "server", "ADDRESS", "The address to listen on.")
    port: int = _setting(8000, "server", "PORT", "The port; 0 takes a free one.", ge=0, le=65535)
    workers: int = _setting(1, "server", "N", "Processes that share the port.", ge=1, le=256)
    cors_origins: Annotated[list[str] | None, NoDecode, BeforeValidator(_split_commas)] = _setting(
        None,
        "server",
        "ORIGINS",
        "Origins whose pages may ask, with commas between; off for none. "
        "Default: *, but none when credentials or tokens are set.",
    )
    api_tokens: CommaList = _setting(
        [],
        "server",
        "TOKENS",
        "Bearer tokens, with commas between. A query must then carry one.",
        repr=False,
    )
    admin_token: str | None = _setting(
        None, "server", "TOKEN", "The bearer token that allows DELETE /cache/NAME.", repr=False
    )
    trusted_documents: Annotated[list[Path], NoDecode, BeforeValidator(_split_commas)] = _setting(
        [],
        "server",
        "FILE",
        "A manifest of operations from Apollo, Relay or Code Generator. Repeatable.",
    )
    only_trusted: bool = _setting(
        False, "server", "", "Run only the operations of those manifests. Implies --no-pages."
    )
    no_pages: bool = _setting(False, "server", "", "Serve neither GraphiQL nor the explorer.")
    rate_limit: str | None = _setting(
        None,
        "server",
        "RATE",
        "Such as 600/minute, for each token, else each address. "
        "A request costs one, and one more for each document fetched.",
    )
    trusted_proxies: CommaList = _setting(
        [],
        "server",
        "ADDRESSES",
        "Addresses or networks whose X-Forwarded-For is believed, with commas between.",
    )
    watch_releases: bool = _setting(
        False, "server", "", "Keep reading PyPI's feed, and refresh the packages that it announces."
    )
    feed_interval: float = _setting(
        30, "server", "SECONDS", "Between readings of the feed, while anyone listens.", gt=0
    )
    log_format: Literal["text", "json"] = _setting(
        "text", "server", "text|json", "json also logs each request, with a request id."
    )

    pypi_url: str | None = _setting(
        None,
        "sources",
        "URL",
        "The index's root, or its /simple/ address; may carry credentials. Default: PyPI.",
        repr=False,
    )
    index: PairList = _setting(
        [],
        "sources",
        "NAME=URL",
        "Another index, asked before the default one. Repeatable; may carry credentials.",
        repr=False,
    )
    route: PairList = _setting(
        [],
        "sources",
        "PATTERN=NAME",
        "Ask only that index about such names, as in acme-*=corp. Repeatable.",
    )
    forbidden_means_missing: CommaList = _setting(
        [], "sources", "NAME", "An index that answers 403 for what it lacks. Repeatable."
    )
    public_index: CommaList = _setting(
        [],
        "sources",
        "NAME",
        "An index with builds of PyPI's packages, whose names OSV may be told. Repeatable.",
    )
    piwheels_url: str | None = _setting(
        None,
        "sources",
        "URL",
        "The root of piwheels, or off. Default: piwheels, but off when the index has credentials.",
        repr=False,
    )
    osv_url: str | None = _outside_url("The root of OSV's API, for advisories")
    ranking_url: str | None = _outside_url("The file that ranks packages by downloads")
    pypistats_url: str | None = _outside_url("The root of pypistats, for daily downloads")
    ecosystems_url: str | None = _outside_url("The root of ecosyste.ms's package service")
    release_notes_url: str | None = _outside_url("The root of ecosyste.ms's repository service")
    snapshot: Path | None = _setting(
        None, "sources", "DIR", "Answer from this saved folder, with no network."
    )
    secrets_dir: Path | None = _setting(
        None,
        "sources",
        "DIR",
        "A folder of files that hold settings and are named after their variables.",
    )
    contact: str | None = _setting(
        None, "sources", "ADDRESS", "Your email or web address, for the sources' operators."
    )
    upstream_timeout: float = _setting(
        10, "sources", "SECONDS", "For one document, retries and slow bodies included.", gt=0
    )
    pypi_concurrency: int = _limit(
        32, "N", "Requests in flight to PyPI, and to each --index.", "sources"
    )
    piwheels_concurrency: int = _limit(6, "N", "Requests in flight to piwheels.", "sources")
    max_upstream_size: float = _limit(128, "MIB", "One document, decompressed.", "sources")

    ttl: float = _setting(900, "cache", "SECONDS", "How long a document is fresh.", ge=0)
    not_found_ttl: float = _setting(60, "cache", "SECONDS", "How long a 404 is believed.", ge=0)
    stale_while_revalidate: float = _setting(
        300, "cache", "SECONDS", "How long past its TTL it is served during a refresh.", ge=0
    )
    stale_if_error: float = _setting(
        86400, "cache", "SECONDS", "How long past its TTL it is served in an outage.", ge=0
    )
    cache_size: float = _setting(256, "cache", "MIB", "Memory for documents, per worker.", ge=0)
    response_cache_size: float = _setting(
        64, "cache", "MIB", "Memory for whole responses, per worker; 0 turns that off.", ge=0
    )
    cache_dir: Path | None = _setting(
        None,
        "cache",
        "DIR",
        "A folder that keeps documents for all workers and commands, or off. "
        "Default: the user's cache folder.",
    )
    cache_dir_size: float = _setting(1024, "cache", "MIB", "Disk space for that folder.", ge=1)
    cache_url: str | None = _setting(
        None, "cache", "URL", "A redis:// server that takes that folder's place.", repr=False
    )

    no_node_field: bool = _setting(
        False, "schema", "", "Leave Query.node out, for a supergraph in which another owns it."
    )
    type_prefix: str = _setting(
        "", "schema", "PREFIX", "Py gives PyFile and pyPackage, to avoid clashes in a supergraph."
    )

    request_timeout: float = _limit(60, "SECONDS", "For one request, in all.")
    max_query_size: float = _setting(0.125, "limits", "MIB", "The text of a query.", gt=0)
    max_depth: int = _setting(
        20, "limits", "N", "Nested fields; introspection passes.", gt=0, le=64
    )
    max_aliases: int = _limit(2000, "N", "Aliases in an operation, fragments expanded.")
    max_fields: int = _limit(30_000, "N", "Fields in an operation, fragments expanded.")
    max_list_size: int = _limit(2000, "N", "Names, representations or requirements in one call.")
    max_objects: int = _limit(250_000, "N", "Objects in one response.")
    max_errors: int = _limit(20_000, "N", "Errors in one response.")
    max_response_size: float = _limit(64, "MIB", "One response, before compression.")
    max_fetches: int = _limit(10_000, "N", "Documents fetched for one request.")
    max_resolution_rounds: int = _limit(10_000, "N", "Steps in one resolution of requirements.")
    max_body_size: float = _limit(8, "MIB", "The body of a request.", "server")
    max_batch_size: int = _limit(25, "N", "Operations in a batch.", "server")
    max_concurrent_requests: int = _limit(
        1000, "N", "Unfinished requests per worker; more are answered 503.", "server"
    )
    max_request_memory: float = _limit(
        256, "MIB", "Memory that all unfinished requests hold, per worker.", "server"
    )
    max_connections: int = _limit(10_000, "N", "Open connections per worker.", "server")
    max_subscriptions: int = _limit(2000, "N", "Open subscriptions per worker.", "server")
    client_timeout: float = _limit(
        30, "SECONDS", "For a client to send its headers, or to read more of a response.", "server"
    )

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, EnvironmentSource(settings_cls), dotenv_settings, file_secret_settings

    @model_validator(mode="wrap")
    @classmethod
    def _add_secrets(cls, given: Any, validate: Callable[[Any], Self]) -> Self:
        """Adds the files' values to the keywords and variables, and blames a file for a bad one."""
        folder = given.get("secrets_dir") if isinstance(given, dict) else None
        if not isinstance(folder, str | os.PathLike):
            return validate(given)
        files = find_secrets(folder, cls.model_fields.keys() - {"secrets_dir"})
        # A blank value, as `--api-tokens "$UNSET"` gives, must not take the place of a file's.
        texts = {key: read_secret(it) for key, it in files.items() if is_blank(given.get(key, ""))}
        try:
            return validate(given | texts)
        except ValidationError as error:
            setting, reason = first_problem(error)
            if setting in texts:
                raise ValueError(f"{files[setting]}: {reason}") from None
            raise

    @field_validator("pypi_url", "piwheels_url")
    @classmethod
    def _check_index_url(cls, value: str | None, info: Any) -> str | None:
        if value is None:
            return None
        value = value.strip()
        if info.field_name == "piwheels_url" and value.lower() == OFF:
            return OFF
        return _check_http_address(
            value, "an http(s) address such as https://mirror.example/simple/"
        )

    @field_validator("index")
    @classmethod
    def _check_indexes(cls, value: list[str]) -> list[str]:
        return [
            f"{name}={_check_http_address(url, 'NAME= and an http(s) address')}"
            for name, url in read_indexes(value).items()
        ]

    @field_validator("route")
    @classmethod
    def _check_routes(cls, value: list[str], info: Any) -> list[str]:
        return [*map("=".join, read_routes(value, read_indexes(info.data.get("index", ()))))]

    @field_validator("forbidden_means_missing", "public_index")
    @classmethod
    def _check_index_names(cls, value: list[str], info: Any) -> list[str]:
        return [known_name(name, read_indexes(info.data.get("index", ()))) for name in value]

    @field_validator(
        "osv_url", "ranking_url", "pypistats_url", "ecosystems_url", "release_notes_url"
    )
    @classmethod
    def _check_outside_url(cls, value: str | None) -> str | None:
        if value is None:
            return None
        if (word := value.strip().lower()) in (OFF, PUBLIC):
            return word
        return _check_http_address(value.strip(), "public, off or an http(s) address")

    @field_validator("contact")
    @classmethod
    def _check_contact(cls, value: str | None) -> str | None:
        if value is not None and not _CONTACT.fullmatch(value := value.strip()):
            raise ValueError(
                "must be an email or http(s) address, in up to 200 printable ASCII characters "
                "with no ( ) or \\"
            )
        return value

    @field_validator("cache_dir", mode="before")
    @classmethod
    def _check_cache_dir(cls, value: object) -> object:
        if not isinstance(value, str | Path):
            return value
        if not str(value).strip():
            raise ValueError("must be a folder, or off")
        # No shell expands the ~ in --cache-dir=~/cache, or in a .env file.
        return None if str(value).strip().lower() == OFF else os.path.expanduser(value)  # noqa: PTH111

    @field_validator("cache_url")
    @classmethod
    def _check_cache_url(cls, value: str | None) -> str | None:
        if value is not None and not _is_address(value, ("redis", "rediss", "valkey", "valkeys")):
            raise ValueError("must be an address such as redis://127.0.0.1:6379/0")
        return value

    @field_validator("cors_origins")
    @classmethod
    def _check_origins(cls, value: list[str] | None) -> list[str] | None:
        if value is None:
            return None
        origins = [origin.lower().rstrip("/") for origin in value]
        if origins in ([OFF], ["none"]):
            return []
        if not all(origin.isascii() and _ORIGIN.fullmatch(origin) for origin in origins):
            raise ValueError("must be *, off, or origins such as https://app.example")
        return origins

    @field_validator("api_tokens")
    @classmethod
    def _check_tokens(cls, value: list[str]) -> list[str]:
        if not all(map(_TOKEN.fullmatch, value)):
            raise ValueError("each token must be printable ASCII with no spaces")
        return value

    @field_validator("admin_token")
    @classmethod
    def _check_admin_token(cls, value: str | None) -> str | None:
        if value is not None and not _TOKEN.fullmatch(value := value.strip()):
            raise ValueError("must be printable ASCII with no spaces")
        return value

    @field_validator("rate_limit")
    @classmethod
    def _check_rate_limit(cls, value: str | None) -> str | None:
        if value is None or value.strip().lower() == OFF:
            return None
        read_rate(value)
        return value

    @field_validator("trusted_proxies")
    @classmethod
    def _check_proxies(cls, value: list[str]) -> list[str]:
        try:
            return [] if value in ([OFF], ["none"]) else [str(ip_network(v, False)) for v in value]
        except ValueError:
            raise ValueError("must be addresses or networks, such as 10.0.0.0/8,::1") from None

    @field_validator("type_prefix")
    @classmethod
    def _check_prefix(cls, value: str) -> str:
        if not TYPE_PREFIX.fullmatch(value):
            raise ValueError("must be a letter, then up to 31 letters, digits or _")
        return value


def has_private_index(settings: Settings) -> bool:
    return settings.pypi_url is not None and credentials_for(settings.pypi_url) is not None


def allowed_origins(settings: Settings) -> list[str]:
    if settings.cors_origins is not None:
        return settings.cors_origins
    has_credentials = any(credentials_for(url) for _, url in as_pairs(settings.index))
    return [] if settings.api_tokens or has_credentials or has_private_index(settings) else ["*"]


def request_memory(settings: Settings) -> float:
    """`--max-request-memory`. Its default grows with the limits that it must leave room for."""
    if "max_request_memory" in settings.model_fields_set:
        return settings.max_request_memory
    raised = ("max_response_size", "max_objects", "max_fetches", "max_body_size")
    growth: float = max(getattr(settings, n) / Settings.model_fields[n].default for n in raised)
    return settings.max_request_memory * max(growth, 1)


def max_message_size(settings: Settings) -> int:
    """The bytes that a client's WebSocket message may have."""
    return int(min(settings.max_body_size, 1) * MIB)


def credentials_for(url: str) -> tuple[str, str] | None:
    """The user and password from the address itself, else from the host's own entry in `.netrc`."""
    parts = urlsplit(url)
    if parts.username or parts.password:
        return unquote(parts.username or ""), unquote(parts.password or "")
    try:
        hosts = netrc.netrc(os.environ.get("NETRC") or Path.home() / ".netrc").hosts
    except (OSError, RuntimeError):
        return None
    except (netrc.NetrcParseError, UnicodeError):
        # The parser's own message can quote a password.
        raise ValueError(".netrc cannot be read: check its syntax") from None
    entry = hosts.get(parts.netloc) or hosts.get(parts.hostname or "")
    return (entry[0], entry[2]) if entry else None


def _check_http_address(text: str, expected: str) -> str:
    if not _is_address(text, ("http", "https")) or "?" in text or "#" in text:
        raise ValueError(f"must be {expected}, with any / ? # or @ in a password percent-encoded")
    return text


def _is_address(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(text)
        return (
            parts.scheme in schemes
            and bool(parts.hostname)
            and parts.port != 0
            and text.isprintable()
            and " " not in (parts.hostname or "")
        )
    except ValueError:
        return False
