"""URLs that are safe to put in a web page, their origins, and the addresses of an index."""

import re
from urllib.parse import quote, urljoin, urlsplit

MAX_URL_LENGTH = 4096

_PORT = r":(?:[1-5]?[0-9]{1,4}|6[0-4][0-9]{3})"
_ALREADY_SAFE = re.compile(rf"https?://[a-z0-9][a-z0-9.-]*(?:{_PORT})?/[\w./+%!~-]*", re.ASCII)
_HOST = re.compile(r"(?:[\w.~-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]*)?")
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_SIMPLE_SUFFIX = re.compile(r"/\+?simple$")  # devpi spells it +simple.
_LEFT_AS_IS = "%/:?#[]@!$&()*+,;=~"


def safe_url(value: object, base: str | None = None) -> str | None:
    """An absolute http(s) URL that has no credentials and cannot end an HTML attribute, or None."""
    if not isinstance(value, str) or len(value) > MAX_URL_LENGTH:
        return None
    if _ALREADY_SAFE.fullmatch(value):
        return value
    text = value.strip()
    if not text or _CONTROL.search(text):
        return None
    try:
        text = urljoin(base, text) if base else text
        parts = urlsplit(text)
        parts.port  # noqa: B018  Reading it is what checks it.
    except ValueError:
        return None
    host = parts.netloc.rpartition("@")[2]
    if parts.scheme not in ("http", "https") or not _HOST.fullmatch(host):
        return None
    rest = text[len(parts.scheme) + len("://") + len(parts.netloc) :]
    return f"{parts.scheme}://{host}{quote(rest, safe=_LEFT_AS_IS, errors='replace')}"


def split_index_url(url: str) -> tuple[str, str]:
    """An index's root and its Simple API, without credentials or a final slash."""
    bare = (safe_url(url) or "").rstrip("/")
    if not bare:
        raise ValueError("the address of an index is not a usable http(s) address")
    root = _SIMPLE_SUFFIX.sub("", bare) if bare.count("/") > 2 else bare
    return root, bare if root != bare else f"{root}/simple"


def index_root(address: str) -> str:
    """An index's address in a form that is the same however it was written."""
    try:
        return split_index_url(address)[0]
    except ValueError:
        return address


Origin = tuple[str, str | None, int]


def origin_of(url: str) -> Origin:
    parts = urlsplit(url)
    return (parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80))
