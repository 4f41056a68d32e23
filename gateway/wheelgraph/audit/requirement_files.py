"""pip's requirements format. Nothing that a line points at is ever opened."""

import re
from collections.abc import Iterator
from itertools import chain

from wheelgraph.audit.items import Item, Listed, skip
from wheelgraph.thread_bridge import Checkpoint
from wheelgraph_schema.model.dependencies import (
    MAX_REQUIREMENT_LENGTH,
    names_an_archive,
    read_dependency,
)
from wheelgraph_schema.model.versions import read_specifier

MAX_LINE_LENGTH = 200_000
"""Of a logical line, without its comments. A requirement with 1,000 hashes has about 85,000."""

# What pasting from a page leaves behind.
_INVISIBLE = dict.fromkeys("\u200b\u2060", "") | dict.fromkeys(
    "\u00a0\u2007\u2009\u202f\u3000", " "
)
# A line, or as much of one as shows that it is too long.
_PIECE = re.compile(rf"([^\r\n]{{0,{MAX_LINE_LENGTH + 1}}})(\r\n?|\n|\Z)?")
_COMMENT = re.compile(r"#(?<!\S#)")
_FIRST_OPTION = re.compile(r"\s--[a-zA-Z]|\s-C")
_OWN_OPTIONS = re.compile(
    r"(?:\s++(?:--hash|--config-settings|-C|--global-option|--install-option)"
    r"""(?:=|\s++)(?:[^\s"']++|"[^"]*+"|'[^']*+'|\S)++)++"""
)
_OPTION_NAME = re.compile(r"--[a-z-]*|-.?")
_PATH = re.compile(r"[.~/\\]|[A-Za-z]:[/\\]|file:|[\w.-]++[/\\]")

_INCLUDE = "Another file is never opened. Give that one too."
_OPTIONS_THAT_INSTALL = {
    **dict.fromkeys(("-r", "--requirement"), _INCLUDE),
    **dict.fromkeys(("-e", "--editable"), "An editable install is no release of an index."),
}
_OPTIONS_WITH_A_VALUE = {
    *("-i", "--index-url", "--pypi-url", "--extra-index-url", "-f", "--find-links"),
    *("-c", "--constraint", "--trusted-host", "--no-binary", "--only-binary", "--use-feature"),
    *("--all-releases", "--only-final"),
}
_SWITCHES = {"--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes"}


def read_requirements(text: str, checkpoint: Checkpoint = lambda: None) -> Iterator[Item]:
    """An item for each logical line: its requirement, or the reason why it is skipped.

    `checkpoint` is called every few milliseconds at the least, and may raise to stop the work.
    """
    for number, line, is_too_long in _logical_lines(text, checkpoint):
        checkpoint()
        if is_too_long:
            # The line may be cut inside a password, so no address is shown.
            start = f"{line[:80].partition('://')[0]}..."
            yield skip(number, start, f"The line is longer than {MAX_LINE_LENGTH:,} characters.")
        elif line.startswith("-"):
            yield _read_option(number, line, checkpoint)
        else:
            yield _read_line(number, line, checkpoint)


def _physical_lines(text: str, checkpoint: Checkpoint) -> Iterator[tuple[str, bool]]:
    """Each line without its comment, and whether it was cut for being too long."""
    starts_line = True
    for piece in _PIECE.finditer(text):
        checkpoint()
        line, ending = piece.groups()
        if starts_line:
            is_cut = len(line) > MAX_LINE_LENGTH
            if not line.isascii():
                for character, replacement in _INVISIBLE.items():
                    checkpoint()
                    line = line.replace(character, replacement)
            if "#" in line and (comment := _COMMENT.search(line)):
                line, is_cut = line[: comment.start()], False
            yield line.rstrip(), is_cut
        starts_line = ending is not None


def _logical_lines(text: str, checkpoint: Checkpoint) -> Iterator[tuple[int, str, bool]]:
    """Continuations joined, each with the number of its first line and whether it is too long."""
    first = length = 0
    parts: list[str] = []
    # The added line ends a continuation that the file leaves open.
    lines = chain(_physical_lines(text, checkpoint), [("", False)])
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


def _read_option(number: int, line: str, checkpoint: Checkpoint) -> Item:
    words = iter(line.split())
    for word in words:
        checkpoint()
        option = match[0] if (match := _OPTION_NAME.match(word)) else word
        if option in _OPTIONS_THAT_INSTALL:
            return skip(number, line, _OPTIONS_THAT_INSTALL[option])
        if option == "--hash":
            reason = "A hash that belongs to no requirement: the line above lacks its backslash."
            return skip(number, line, reason, may_install=not _OWN_OPTIONS.fullmatch(f" {line}"))
        if option in _OPTIONS_WITH_A_VALUE:
            if word == option:
                next(words, None)
        elif word not in _SWITCHES:
            return skip(number, line, "Not an option that a requirements file can have.")
    return skip(number, line, "An option for the installer.", may_install=False)


def _read_line(number: int, line: str, checkpoint: Checkpoint) -> Item:
    options = _FIRST_OPTION.search(line)
    text = line[: options.start()].rstrip() if options else line
    checkpoint()
    dependency = read_dependency(text)
    checkpoint()
    if _PATH.match(text) or names_an_archive(text):
        return skip(number, line, "A path is never opened.")
    if dependency.is_direct_reference:
        return skip(number, line, "An address is never fetched.")
    if len(text) > MAX_REQUIREMENT_LENGTH:
        return skip(number, line, f"Longer than {MAX_REQUIREMENT_LENGTH:,} characters.")
    specifier = read_specifier(dependency.specifier)
    is_readable = dependency.is_valid and (specifier or not dependency.specifier)
    if not is_readable or dependency.name is None or not text.replace("\t", " ").isprintable():
        return skip(number, line, "Not a PEP 508 requirement, such as flask==3.0.0.")
    checkpoint()
    if options and not _OWN_OPTIONS.fullmatch(line, options.start()):
        return skip(number, line, "What follows the requirement is not an option such as --hash.")
    pins = {
        clause.version
        for clause in specifier or ()
        if clause.operator in ("==", "===") and not clause.version.endswith(".*")
    }
    return Listed(number, dependency.name, pins.pop() if len(pins) == 1 else None, dependency)
