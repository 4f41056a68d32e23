"""Turns the HTML form of a Simple page (PEP 503) into the JSON form (PEP 691).

pypi-simple's reader gives up a whole page for one malformed link, and builds a tree to find them.
"""

import re
from html.parser import HTMLParser
from typing import Any

from wheelgraph.sources.values import filename_in
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError

_USUAL_TITLE = re.compile(r"<title>[^<]{0,200}links for ", re.IGNORECASE)


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.base: str | None = None
        self.meta: dict[str, str] = {}
        self.files: list[dict[str, Any]] = []
        self._open_link: dict[str, Any] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if tag == "a" and "href" in given:
            self._open_link = _file_of(given)
            self.files.append(self._open_link)
        elif tag == "base" and self.base is None:
            self.base = given.get("href")
        elif tag == "meta" and given.get("name", "").startswith("pypi:"):
            self.meta.setdefault(given["name"].removeprefix("pypi:"), given.get("content", ""))

    def handle_data(self, data: str) -> None:
        # The standard puts the name in the text, where a long one is sometimes cut short.
        if self._open_link is not None and "-" not in self._open_link["filename"]:
            self._open_link["filename"] = data

    def handle_endtag(self, tag: str) -> None:
        self._open_link = None

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # Older Pythons raise on one that they do not know; HTML5 makes it a comment.
        return self.parse_bogus_comment(i)


def _file_of(attributes: dict[str, str]) -> dict[str, Any]:
    url, _, fragment = attributes["href"].partition("#")
    offer = attributes.get("data-core-metadata", attributes.get("data-dist-info-metadata"))
    yank = attributes.get("data-yanked")
    return {
        "filename": filename_in(url) or "",
        "url": url,
        "hashes": _named_hashes(fragment),
        "requires-python": attributes.get("data-requires-python"),
        "yanked": yank is not None and (yank or True),
        "core-metadata": None if offer is None else offer != "false" and _named_hashes(offer),
        "provenance": attributes.get("data-provenance"),
        "upload-time": attributes.get("data-upload-time"),
    }


def _named_hashes(text: str) -> dict[str, str]:
    return dict(part.partition("=")[::2] for part in text.lower().split("&"))


def read_html(body: bytes) -> dict[str, Any]:
    """The JSON form, with `base`, and `is_marked` if it says it is a Simple page."""
    text = body.decode(errors="replace")
    reader = _Reader()
    try:
        # It is not closed: that retries an unfinished tag from each of its characters.
        reader.feed(text)
    except (AssertionError, ValueError):
        raise FetchError(NOT_THE_DOCUMENT) from None
    return {
        "files": reader.files,
        "meta": {"api-version": reader.meta.get("repository-version")},
        "project-status": {"status": reader.meta.get("project-status")},
        "base": reader.base,
        "is_marked": bool(reader.meta or _USUAL_TITLE.search(text)),
    }
