"""The parts of a report, for a terminal or in Markdown. A source's text stays text in both."""

import re
import textwrap
from collections.abc import Sequence

from wheelgraph.cli.shared.printing import table
from wheelgraph_schema.model.plain_text import harmless

_WORD = re.compile(r"([(']{0,3})(\S+?)([)'.,:;]{0,3})(?!\S)")
# GitHub makes a link of www.NAME and of GH-12.
_PLAIN_WORD = re.compile(r"(?!www|gh-\d)[a-z\d]+(?:(?:[-_']|\.(?=\d))[a-z\d]+)*", re.I | re.A)


class Terminal:
    """Plain lines. `item` takes what `text`, `link` and `advisory` give. The rest take any text."""

    def text(self, text: str) -> str:
        return text

    def link(self, label: str, url: str | None) -> str:
        return f"{label}: {url}"

    def advisory(self, advisory_id: str, url: str | None) -> str:
        return advisory_id

    def heading(self, title: str) -> list[str]:
        return [title]

    def table(self, rows: Sequence[Sequence[str]]) -> list[str]:
        return table(rows)

    def item(self, first: str, details: Sequence[str] = ()) -> list[str]:
        wrapper = textwrap.TextWrapper(
            100, " " * 4, " " * 6, break_long_words=False, break_on_hyphens=False
        )
        return [f"  {first}", *(line for each in details for line in wrapper.wrap(each))]

    def code(self, language: str, lines: Sequence[str]) -> list[str]:
        return [f"  {line}" for line in lines]


class Markdown(Terminal):
    """GitHub's Markdown."""

    def text(self, text: str) -> str:
        """Each unusual word becomes code, since a backslash does not stop a mention or a link."""
        return _WORD.sub(_as_text, harmless(text).strip())

    def link(self, label: str, url: str | None) -> str:
        # The API's addresses have no space, backslash or angle bracket.
        return f"[{self.text(label)}](<{url}>)" if url else self.text(label)

    def advisory(self, advisory_id: str, url: str | None) -> str:
        return self.link(advisory_id, url)

    def heading(self, title: str) -> list[str]:
        return [f"### {self.text(title)}", ""]

    def table(self, rows: Sequence[Sequence[str]]) -> list[str]:
        header, *body = ([self.text(cell).replace("|", r"\|") for cell in row] for row in rows)
        return [f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body)]

    def item(self, first: str, details: Sequence[str] = ()) -> list[str]:
        return [f"- {first}", *(f"  - {each}" for each in details)]

    def code(self, language: str, lines: Sequence[str]) -> list[str]:
        fence = "``" + _fence_for("\n".join(lines))
        return [fence + language, *lines, fence]


def _as_text(match: re.Match[str]) -> str:
    opening, word, closing = match.groups()
    if _PLAIN_WORD.fullmatch(word):
        return match[0]
    fence, space = _fence_for(word), " " * ("`" in word)
    return f"{opening}{fence}{space}{word}{space}{fence}{closing}"


def _fence_for(text: str) -> str:
    """More backticks than the text has in a row."""
    return "`" + max(re.findall("`+", text), default="")
