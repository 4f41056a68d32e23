"""Requirements as people type or paste them: a list, an install command or the lines of a file."""

import re
from collections.abc import Iterator
from itertools import islice

from wheelgraph.projects.items import Listed, read_requirement, shown
from wheelgraph.projects.requirement_files import LINE_TOO_LONG, logical_lines
from wheelgraph_schema.model.errors import BadInputError, quoted

_PIP = r"(?:uv\s+|py(?:thon)?[\d.]*\s+(?:-[\d.]+\s+)?-m\s+)?pip[\d.]*"
_COMMAND = re.compile(rf"[$!%]?\s*+(?:sudo\s+)?(?:{_PIP}\s+install|uv\s+add)(?!\S)\s*", re.I)
_LIST_BRACKETS = re.compile(r"""^(?:[\w-]++\s*+=\s*+)?\[(?=\s*+(?:["']|$))|(?<![^\s"',])\],?$""")
_CLAUSE = r"\s*+[<>=!~]++\s*+[\w.*+!-]*+"
_RANGE = rf"{_CLAUSE}(?:\s*+,{_CLAUSE})*+"
_MARKER = r"""\s*+;(?:\s*+(?:[\w.<>=!~()]++|"[^"]*+"|'[^']*+'))*+"""
_PART = re.compile(
    rf"""(?: (?P<harmless> -[Uq]++ | --upgrade | --user | --quiet | --hash[=\s]\s*+\w++:\w++ )
    | "(?P<double> (?:[^"\\]|\\.)*+ )" | '(?P<single> [^']*+ )'
    | \w[\w.-]*+ (?:\s*+\[[\w\s,.-]*+\])?+ (?:{_RANGE}|\s*+\({_RANGE}\s*+\)|\s*+@\s*+\S++)?+
      (?:{_MARKER})?+
    ) (?![^\s,]) | [^\s,]\S*+""",
    re.VERBOSE,
)
# These are valid names. Among other words, they show a sentence, another command or a table.
_NOT_A_NAME = re.compile(
    r"sudo|pip3|python3?|(?:un)?install|add|remove|upgrade|download|freeze|list|show|sync|import"
    r"|from|and|or|the|an?|to|for|with|of|in|on|is|it|not?|i|my|this|please|need|want|version"
    r"|latest|v?\d+(?:\.\w+)*",
    re.IGNORECASE,
)


def parse_requirements(text: str, most_items: int) -> list[str]:
    """The PEP 508 requirements in a text. If it has more than `most_items`, one more is read."""
    if found := list(islice(_requirements_in(text.replace("\ufeff", "")), most_items + 1)):
        return found
    raise BadInputError("text", "it has no requirement. Give one, such as flask>=3.")


def _requirements_in(text: str) -> Iterator[str]:
    for number, line, is_too_long in logical_lines(text):
        if is_too_long:
            raise BadInputError("text", f"line {number}: {LINE_TOO_LONG}")
        command = _COMMAND.match(line)
        parts = line[command.end() :] if command else _LIST_BRACKETS.sub("", line)
        yield from (_read(part, number) for part in _PART.finditer(parts) if not part["harmless"])


def _read(part: re.Match[str], line: int) -> str:
    text = (part["double"] or part["single"] or part[0]).replace('\\"', '"').strip()
    if text.startswith("-"):
        text, reason = text.partition("=")[0], "An option has no effect here. Leave it out."
    elif text.endswith((".txt", ".toml")):
        reason = "A file is never opened. Give what is in it."
    elif part[0] != part.string and _NOT_A_NAME.fullmatch(part[0]):
        reason = "It reads as a word or a version. Write name==1.0, or put such a name in quotes."
    elif isinstance(item := read_requirement(text), Listed):
        return text
    else:
        reason = item.reason
    raise BadInputError("text", f"line {line} has {quoted(shown(text))}. {reason}")
