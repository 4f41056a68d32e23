"""Parses TOML within bounds. A child process runs this file by itself for long texts."""

import json
import re
import tomllib
from typing import Any

MAX_KEY_PARTS = 64
MAX_VALUES = 500_000

# tomllib's time and memory grow with the square of a key's parts.
_PART = r"""\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_LONG_KEY = re.compile(rf"(?:{_PART}){{{MAX_KEY_PARTS}}}")


def parse_toml(text: str) -> dict[str, Any] | str:
    """The document, or the reason why it cannot be read."""
    if _LONG_KEY.search(text):
        return f"a key has more than {MAX_KEY_PARTS} parts"
    try:
        return tomllib.loads(text)
    except RecursionError:
        return "it nests too deeply"
    except ValueError as error:
        return str(error)[:200]


def parse_toml_in_child(text: str) -> dict[str, Any] | str:
    """`parse_toml`, with a bound on what the parent process must then decode."""
    document = parse_toml(text)
    if sum(map(json.dumps(document, default=str).count, ",[{")) > MAX_VALUES:
        return f"it has more than {MAX_VALUES:,} values"
    return document
