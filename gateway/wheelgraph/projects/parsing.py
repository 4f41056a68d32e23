"""Parses TOML and JSON within bounds. A child process runs this file by itself for long texts."""

import json
import re
import tomllib
from collections.abc import Callable
from typing import Any

MAX_KEY_PARTS = 64
MAX_VALUES = 500_000

Parse = Callable[[str], dict[str, Any] | str]
"""Gives the document, or the reason why it cannot be read."""

# tomllib's time and memory grow with the square of a key's parts.
_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:{_PART}){{{MAX_KEY_PARTS}}}")
_JSON = re.compile(r"\s*+\{")


def is_json(text: str) -> bool:
    return _JSON.match(text) is not None


def parse(text: str) -> dict[str, Any] | str:
    """The document, or the reason why it cannot be read."""
    if _LONG_KEY.search(text):
        return f"a key has more than {MAX_KEY_PARTS} parts"
    try:
        document: dict[str, Any] = json.loads(text) if is_json(text) else tomllib.loads(text)
    except RecursionError:
        return "it nests too deeply"
    except ValueError as error:
        return str(error)[:200]
    return document


def parse_in_child(text: str) -> dict[str, Any] | str:
    """`parse`, with a bound on what the parent process must then decode."""
    document = parse(text)
    if sum(map(json.dumps(document, default=str).count, ",[{")) > MAX_VALUES:
        return f"it has more than {MAX_VALUES:,} values"
    return document
