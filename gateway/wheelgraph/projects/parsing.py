"""Parses TOML, JSON and INI within bounds."""

import configparser
import json
import re
from typing import Any

import tomli  # Python's own `tomllib` reads TOML 1.1 only from 3.15 on.

from wheelgraph.projects.items import UnreadableFileError, shown

MAX_KEY_PARTS = 64
MAX_VALUES = 500_000

Content = dict[str, Any]
"""The top-level table of a file."""

# The parser's time and memory grow with the square of a key's parts.
_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:{_PART}){{{MAX_KEY_PARTS}}}")
_JSON = re.compile(r"\s*+\{")
SCRIPT_BLOCK = re.compile(r"^# /// script[ \t\r]*+\n((?:#.*+\n?)*+)", re.M)
"""The start of PEP 723's block, and the comments that follow it."""


def parse(text: str) -> tuple[str, Content]:
    """The syntax, which is TOML or JSON, and the content. Raises `UnreadableFileError`."""
    syntax = "JSON" if _JSON.match(text) else "TOML"
    try:
        if _LONG_KEY.search(text):
            raise ValueError(f"a key has more than {MAX_KEY_PARTS} parts")
        content = json.loads(text) if syntax == "JSON" else tomli.loads(text)
        # A shorter text has no room for so many.
        if len(text) > MAX_VALUES and _count_values(content) > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES:,} values")
    except (ValueError, RecursionError) as error:
        problem = "it nests too deeply" if isinstance(error, RecursionError) else str(error)[:200]
        raise UnreadableFileError(f"is not valid {syntax}: {problem}") from None
    return syntax, content


def parse_ini(text: str) -> dict[str, dict[str, str]]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_file(text.splitlines(), "the file")
    except configparser.Error as error:
        raise UnreadableFileError(f"is not valid INI: {shown(error.message[:200])}") from None
    return {name: dict(parser[name]) for name in parser.sections()}


def parse_script_block(text: str) -> Content | None:
    """The TOML in the comments of a script, if it has the block."""
    if (block := SCRIPT_BLOCK.search(text)) is None:
        return None
    lines = [line[1:].rstrip() for line in block[1].splitlines()]
    if " ///" not in lines:
        raise UnreadableFileError("has a `# /// script` block that no `# ///` closes")
    return parse("\n".join(lines[: lines.index(" ///")]))[1]


def table_at(content: Content, *keys: str) -> Content:
    """The table that some keys lead to. It is empty if they lead to anything else."""
    for key in keys:
        content = value if isinstance(value := content.get(key), dict) else {}
    return content


def _count_values(content: Content) -> int:
    return sum(map(json.dumps(content, default=str).count, ",[{"))
