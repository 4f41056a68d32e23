"""Finds the line of each package in a lock file, which the parsers of TOML and JSON do not keep.

The text has been parsed already, so it is enough to pass over strings and count brackets.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from wheelgraph.projects.parsing import Content

_PACKAGE_KEYS = ("package", "packages", "distribution")
_KEY = r"""(?:{0}|"(?:{0})"|'(?:{0})')[ \t]*+"""
_PACKAGES, _NAME = _KEY.format("|".join(_PACKAGE_KEYS)), _KEY.format("name")
_PLAIN_STRING = r'"[^"]*+(?<!\\)"'  # Much faster to match.
_STRING = rf'(?>{_PLAIN_STRING}|"(?:[^"\\]++|\\.)*+")'
_TOML_STRING = rf'''"""(?:[^"\\]++|\\[\s\S]|"(?!""))*+"{{3,5}}|{_STRING}'''
_TOML_LITERAL = r"'''[\s\S]*?'{3,5}|'[^']*+'"
_BRACKET = r"(?P<open>[\[{])|(?P<close>[\]}])"
_FILE = rf"""\{{[ ](?:url|file)[ ]=(?:[^"'{{}}\n]++|{_PLAIN_STRING})*+\}}"""  # As on most lines.
# Each pattern takes all up to the next token at once, which keeps the loops below short.
_TOML = re.compile(
    rf"""(?:[ \t\r,=]++|{_FILE}|\n(?![ \t]*+\[\[)|\#.*+
        |(?!{_NAME}=|{_PACKAGES}=)
        (?:{_TOML_STRING}|{_TOML_LITERAL}|[^\s\[\]{{}}"'\#,=]++))*+
    (?:(?P<header>\n[ \t]*+\[\[[ \t]*+{_PACKAGES}\]\])|(?P<array>{_PACKAGES}=)
        |(?P<name>{_NAME}=)|{_BRACKET}|\n|\Z)""",
    re.X,
)
_JSON = re.compile(rf'(?:[^"\[\]{{}}]++|{_STRING}(?!\s*+:))*+(?:(?P<key>{_STRING})|{_BRACKET}|\Z)')


class TableAtLine(dict[str, Any]):
    """A package's table, with the line that has its name."""

    def __init__(self, table: Content, line: int | None) -> None:
        super().__init__(table)
        self.line = line


def line_of(entry: object) -> int | None:
    return entry.line if isinstance(entry, TableAtLine) else None


def add_lines(text: str, syntax: str, content: Content) -> None:
    """Makes each package's table in a lock file's content a `TableAtLine`."""
    if syntax == "JSON":
        for (category, name), line in _lines_in_json(text).items():
            tables = content[category]
            if isinstance(tables, dict) and isinstance(tables.get(name), dict):
                tables[name] = TableAtLine(tables[name], line)
        return
    lines = _lines_in_toml(text)
    for key in _PACKAGE_KEYS:
        entries = content.get(key)
        if isinstance(entries, list) and sum(isinstance(e, dict) for e in entries) == len(lines):
            found = iter(lines)
            content[key] = [
                TableAtLine(each, next(found)) if isinstance(each, dict) else each
                for each in entries
            ]


def _tokens(pattern: re.Pattern[str], text: str) -> Iterator[tuple[str, str, int, int]]:
    """The kind and text of each token, with its line and the number of brackets around it."""
    line, position, depth = 1, 0, 0
    for match in pattern.finditer(text):
        if kind := match.lastgroup:
            line += text.count("\n", position, position := match.end())
            depth -= kind == "close"
            yield kind, match[kind], line, depth
            depth += kind == "open"


def _lines_in_json(text: str) -> dict[tuple[str, str], int]:
    lines, category = {}, ""
    for kind, token, line, depth in _tokens(_JSON, text):
        if kind == "key" and depth == 1:
            category = json.loads(token)
        elif kind == "key" and depth == 2:
            lines[category, json.loads(token)] = line
    return lines


def _lines_in_toml(text: str) -> list[int]:
    """In order, for the tables under a `[[package]]` each, or for those in `package = [...]`."""
    lines: list[int] = []
    is_in_array, depth_of_name = False, None
    for kind, token, line, depth in _tokens(_TOML, f"\n{text}"):
        is_inline = is_in_array and depth == 1 and token == "{"
        if is_inline or (kind == "header" and depth == 0):
            lines.append(line - 1)
            depth_of_name = 2 if is_inline else 0
        elif kind == "name" and depth == depth_of_name:
            lines[-1], depth_of_name = line - 1, None
        elif kind in ("array", "close") and depth == 0:
            is_in_array = kind == "array" and not lines
    return lines
