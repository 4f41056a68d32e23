"""pip's requirements format. Nothing that a line points at is ever opened."""

import re
from collections.abc import Iterator
from itertools import chain

from msgspec.structs import replace

from wheelgraph.projects.items import (
    Effect,
    Include,
    Item,
    Listed,
    Options,
    read_requirement,
    shown,
    skip,
    with_folder,
)
from wheelgraph.projects.options import PER_PACKAGE_OPTIONS, parse_options
from wheelgraph_schema.model.names import read_name

MAX_LINE_LENGTH = 200_000
"""Of a logical line, without its comments. A requirement with 1,000 hashes has about 85,000."""
LINE_TOO_LONG = f"The line is longer than {MAX_LINE_LENGTH:,} characters."

# What pasting from a page leaves behind.
_INVISIBLE = dict.fromkeys("\u200b\u2060", "") | dict.fromkeys(
    "\u00a0\u2007\u2009\u202f\u3000", " "
)
# pip ends a line, and so a comment, wherever `str.splitlines` does.
_BREAKS = r"\r\n\v\f\x1c-\x1e\x85\u2028\u2029"
# A line, or as much of one as shows that it is too long.
_PIECE = re.compile(rf"([^{_BREAKS}]{{0,{MAX_LINE_LENGTH + 1}}})(\r\n|[{_BREAKS}]|\Z)?")
_COMMENT = re.compile(r"#(?<!\S#)")
_FIRST_OPTION = re.compile(r"\s--?[a-zA-Z]")
_EGG = re.compile(r"[#&]egg=([\w.-]+)")
_STRAY_HASH = "A hash that belongs to no requirement: the line above lacks its backslash."


def read_requirements(text: str) -> Iterator[Item]:
    """The items of each logical line."""
    for number, line, is_too_long in logical_lines(text):
        if is_too_long:
            # The line may be cut inside a password, so no address is shown.
            start = f"{line[:80].partition('://')[0]}..."
            yield skip(number, start, LINE_TOO_LONG)
        elif line.startswith("-"):
            yield from _read_options(number, line)
        else:
            yield from _read_line(number, line)


def _physical_lines(text: str) -> Iterator[tuple[str, bool]]:
    """Each line without its comment, and whether it was cut for being too long."""
    starts_line = True
    for piece in _PIECE.finditer(text):
        line, ending = piece.groups()
        if starts_line:
            is_cut = len(line) > MAX_LINE_LENGTH
            if not line.isascii():
                for character, replacement in _INVISIBLE.items():
                    line = line.replace(character, replacement)
            if "#" in line and (comment := _COMMENT.search(line)):
                line, is_cut = line[: comment.start()], False
            yield line.rstrip(), is_cut
        starts_line = ending is not None


def logical_lines(text: str) -> Iterator[tuple[int, str, bool]]:
    """Continuations joined, each with the number of its first line and whether it is too long."""
    first = length = 0
    parts: list[str] = []
    # The added line ends a continuation that the file leaves open.
    lines = chain(_physical_lines(text), [("", False)])
    for number, (content, is_cut) in enumerate(lines, 1):
        part = content.removesuffix("\\")
        if not (parts or is_cut or part.strip()):
            continue
        first = first if parts else number
        if length <= MAX_LINE_LENGTH and part:
            parts.append(part)
        length += len(part)
        if is_cut or not content.endswith("\\"):
            yield first, "".join(parts).strip(), is_cut or length > MAX_LINE_LENGTH
            parts, length = [], 0


def _read_options(number: int, line: str) -> Iterator[Item]:
    if (values := parse_options(line)) is None:
        reason = "Not an option that a requirements file can have."
        yield skip(number, line, _STRAY_HASH if line.startswith("--hash") else reason)
        return
    # As in pip, an editable hides the line's includes, and an include hides those after it.
    first = dict(reversed(values))
    if first.keys() == {"--hash"}:
        yield skip(number, line, _STRAY_HASH, Effect.NONE)
    elif "--editable" in first:
        yield from _options_beside(number, values)
        name = read_name(egg[1]) if (egg := _EGG.search(first["--editable"])) else None
        skipped = skip(number, line, "An editable install is no release of an index.", name=name)
        yield with_folder(skipped, first["--editable"].partition("#")[0])
    elif path := first.get("--requirement") or first.get("--constraint"):
        yield from _options_beside(number, values)
        yield Include(number, line, path, is_constraint="--requirement" not in first)
    else:
        yield Options(number, line, values)


def _read_line(number: int, line: str) -> Iterator[Item]:
    start = option.start() if (option := _FIRST_OPTION.search(line)) else len(line)
    item = read_requirement(line[:start].rstrip(), number)
    if not isinstance(item, Listed):
        yield replace(item, text=shown(line))
    elif (values := parse_options(line[start:])) is None:
        yield skip(number, line, "What follows the requirement is not an option such as --hash.")
    else:
        yield from _options_beside(number, values)
        hashes = frozenset(value.lower() for name, value in values if name == "--hash")
        yield replace(item, hashes=hashes)


def _options_beside(number: int, values: list[tuple[str, str]]) -> Iterator[Options]:
    """pip ignores the options beside a requirement or an include, but for four.

    Those take effect as they are parsed, and for the whole installation.
    """
    if kept := [(name, value) for name, value in values if name in PER_PACKAGE_OPTIONS]:
        yield Options(number, "", kept)
