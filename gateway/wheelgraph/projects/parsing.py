"""Parses TOML and JSON within bounds."""

import json
import re
import tomllib
from typing import Any

from wheelgraph.projects.items import UnreadableFileError

MAX_KEY_PARTS = 64
MAX_VALUES = 500_000

Content = dict[str, Any]
"""The top-level table of a file."""

# tomllib's time and memory grow with the square of a key's parts.
_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:{_PART}){{{MAX_KEY_PARTS}}}")
_JSON = re.compile(r"\s*+\{")


def parse(text: str) -> tuple[str, Content]:
    """The syntax, which is TOML or JSON, and the content. Raises `UnreadableFileError`."""
    syntax = "JSON" if _JSON.match(text) else "TOML"
    try:
        if _LONG_KEY.search(text):
            raise ValueError(f"a key has more than {MAX_KEY_PARTS} parts")
        content = json.loads(text) if syntax == "JSON" else tomllib.loads(text)
        # A shorter text has no room for so many.
        if len(text) > MAX_VALUES and _count_values(content) > MAX_VALUES:
            raise ValueError(f"it has more than {MAX_VALUES:,} values")
    except (ValueError, RecursionError) as error:
        problem = "it nests too deeply" if isinstance(error, RecursionError) else str(error)[:200]
        raise UnreadableFileError(f"is not valid {syntax}: {problem}") from None
    return syntax, content


def _count_values(content: Content) -> int:
    return sum(map(json.dumps(content, default=str).count, ",[{"))
