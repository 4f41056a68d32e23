"""The root of the Simple API, which lists every package's name, as JSON or HTML."""

import re
from urllib.parse import unquote

import msgspec

from wheelgraph.sources import values
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult
from wheelgraph_schema.model.names import read_name

# An HTML parser would take many times as long over the million links of a mirror of PyPI.
_LINK = re.compile(r"""<a\s[^<>]*?href\s*=\s*["']?([^\s"'<>]*+)[^<>]*+>([^<>]*+)""", re.IGNORECASE)
_MARK = re.compile(r"pypi:repository-version|<title>[^<]{0,200}simple", re.IGNORECASE)


class _Project(msgspec.Struct, gc=False):
    name: object = None


class _Root(msgspec.Struct):
    projects: list[_Project]


def read_names(result: FetchResult) -> list[str]:
    """The names, as the index spells them."""
    if result.is_json:
        root = values.decode_json(result.body, msgspec.json.Decoder(_Root).decode)
        return [each.name for each in root.projects if isinstance(each.name, str)]
    page = result.body.decode(errors="replace")
    links = (link.groups() for link in _LINK.finditer(page))
    names = [name for url, text in links if _leads_to(url, name := text.strip().rstrip("/"))]
    # An error page served with 200 has links too, but each of the root's leads to its own text.
    if not names and not _MARK.search(page):
        raise FetchError(NOT_THE_DOCUMENT)
    return names


def _leads_to(url: str, name: str) -> bool:
    last = url.removesuffix("index.html").rstrip("/").rpartition("/")[2]
    return bool(name) and (last == name or read_name(unquote(last)) == (read_name(name) or ""))
