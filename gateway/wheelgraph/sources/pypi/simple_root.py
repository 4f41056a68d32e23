"""The root of the Simple API, which lists every package's name, as JSON or HTML."""

import re
from array import array
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

import msgspec

from wheelgraph.sources import values
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult
from wheelgraph_schema.model.names import read_name

# An HTML parser would take many times as long over the million links of a mirror of PyPI.
_LINK = re.compile(r"""<a\s[^<>]*?href\s*=\s*["']?([^\s"'<>]*+)[^<>]*+>([^<>]*+)""", re.IGNORECASE)
_MARK = re.compile(r"pypi:repository-version|<title>[^<]{0,200}simple", re.IGNORECASE)
_UNFINISHED = re.compile(r"<(?:a\s[^<>]*+>)?[^<>]*+\Z", re.IGNORECASE)


class _PackedNames(Sequence[str]):
    """Names in one block, which takes a quarter of the memory that a list of them would."""

    def __init__(self) -> None:
        self._text, self._ends = bytearray(), array("L", [0])

    def append(self, name: str) -> None:
        self._text += name.encode()
        self._ends.append(len(self._text))

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, place: Any) -> Any:
        place = range(len(self))[place]
        return self._text[self._ends[place] : self._ends[place + 1]].decode()


class _Project:
    """A type that msgspec does not know, so that it hands each project to a hook as it reads."""


class _Root(msgspec.Struct):
    projects: list[_Project]


def _decode_names(body: bytes) -> _PackedNames:
    """The names in a JSON page. Its million projects are never in memory together."""
    names, taken = _PackedNames(), _Project()

    def take(_type: type, project: object) -> _Project:
        if not isinstance(project, dict):
            raise ValueError("a project must be an object")
        if isinstance(name := project.get("name"), str):
            names.append(name)
        return taken

    msgspec.json.decode(body, type=_Root, dec_hook=take)
    return names


def read_names(result: FetchResult) -> Sequence[str]:
    """The names, as the index spells them."""
    if result.is_json:
        return values.decode_json(result.body, _decode_names)
    page = result.body.decode(errors="replace")
    links = (link.groups() for link in _LINK.finditer(page))
    names = [name for url, text in links if _leads_to(url, name := text.strip().rstrip("/"))]
    # An error page served with 200 has links too, but each of the root's leads to its own text.
    if len(names) <= 1 and not _MARK.search(page):
        # One may do so by chance, such as "status", so it must also lead below the root.
        urls = [url for url, text in _LINK.findall(page) if text.strip().rstrip("/") in names]
        root = urlsplit(result.url).path
        if not any(root in url or not url.startswith(("/", "http:", "https:")) for url in urls):
            raise FetchError(NOT_THE_DOCUMENT)
    if _UNFINISHED.search(page[-1024:]):
        raise FetchError("its list of packages was cut off")
    return names


def _leads_to(url: str, name: str) -> bool:
    last = url.removesuffix("index.html").rstrip("/").rpartition("/")[2]
    return bool(name) and (last == name or read_name(unquote(last)) == (read_name(name) or ""))
