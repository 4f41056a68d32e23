"""Output for people and for programs."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Any, TextIO

from wheelgraph_schema.model.plain_text import harmless

Json = dict[str, Any]

_UNESCAPED = re.compile(r"[^\n -~]")


def write(text: str) -> None:
    """Writes UTF-8 whatever the locale, as the output may be going to a file."""
    try:
        sys.stdout.buffer.write(text.encode(errors="replace"))
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants, as with `| head`. The exit status must still tell the result.
        discard(sys.stdout)


def discard(stream: TextIO) -> None:
    """Drops what a stream could not write, or Python would try again at exit, and fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_json(value: object) -> None:
    """Writes JSON. `json` escapes only C0 controls, so C1 and bidi controls are escaped here."""
    text = json.dumps(value, indent=2, ensure_ascii=False)
    write(_UNESCAPED.sub(_escaped, text) + "\n")


def _escaped(character: re.Match[str]) -> str:
    return character[0] if character[0].isprintable() else json.dumps(character[0])[1:-1]


def write_lines(lines: Iterable[str]) -> None:
    write("".join(f"{harmless(line)}\n" for line in lines))


def warn(line: str) -> None:
    try:
        print(harmless(line), file=sys.stderr)
    except OSError:
        discard(sys.stderr)


def table(rows: Sequence[Sequence[str]], right_aligned: Collection[int] = ()) -> list[str]:
    """Aligned lines, never wrapped or cut, so that a row can be searched for and copied."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.rjust(width) if index in right_aligned else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def readable_size(size: int | None) -> str:
    if size is None:
        return "?"
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= scale:
            return f"{size / scale:.1f} {unit}"
    return f"{size} B"
