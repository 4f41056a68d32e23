"""pip's requirements format. Nothing that a line points at is ever opened."""

import io
import re
from collections.abc import Iterator

from wheelgraph.audit.items import Item, Listed, skip
from wheelgraph_schema.model.dependencies import (
    MAX_REQUIREMENT_LENGTH,
    names_an_archive,
    read_dependency,
)
from wheelgraph_schema.model.versions import read_specifier

# What pasting from a page leaves behind.
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u2060")) | dict.fromkeys(
    map(ord, "\u00a0\u2007\u2009\u202f\u3000"), " "
)
_COMMENT = re.compile(r"(?:^|\s)#")
_FIRST_OPTION = re.compile(r"\s--[a-zA-Z]|\s-C")
_OWN_OPTIONS = re.compile(
    r"(?:\s++(?:--hash|--config-settings|-C|--global-option|--install-option)"
    r"""(?:=|\s++)(?:"[^"]*+"|'[^']*+'|\S)++)++"""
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


def read_requirements(text: str) -> Iterator[Item]:
    """An item for each logical line: its requirement, or the reason why it is skipped."""
    for number, line in _logical_lines(text):
        yield _read_option(number, line) if line.startswith("-") else _read_line(number, line)


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments, continuations joined, each with the number of its first line."""
    first = 0
    parts: list[str] = []
    for number, line in enumerate(io.StringIO(text.translate(_INVISIBLE), newline=None), 1):
        content = _COMMENT.split(line, maxsplit=1)[0].rstrip()
        if not parts and not content.removesuffix("\\").strip():
            continue
        first = first if parts else number
        parts.append(content.removesuffix("\\"))
        if not content.endswith("\\"):
            if joined := "".join(parts).strip():
                yield first, joined
            parts = []
    if joined := "".join(parts).strip():
        yield first, joined


def _read_option(number: int, line: str) -> Item:
    words = line.split()
    while words:
        word = words.pop(0)
        option = match[0] if (match := _OPTION_NAME.match(word)) else word
        if option in _OPTIONS_THAT_INSTALL:
            return skip(number, line, _OPTIONS_THAT_INSTALL[option])
        if option == "--hash":
            reason = "A hash that belongs to no requirement: the line above lacks its backslash."
            return skip(number, line, reason, may_install=not _OWN_OPTIONS.fullmatch(f" {line}"))
        if option in _OPTIONS_WITH_A_VALUE:
            words = words[1:] if word == option else words
        elif word not in _SWITCHES:
            return skip(number, line, "Not an option that a requirements file can have.")
    return skip(number, line, "An option for the installer.", may_install=False)


def _read_line(number: int, line: str) -> Item:
    options = _FIRST_OPTION.search(line)
    text = line[: options.start()].rstrip() if options else line
    dependency = read_dependency(text)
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
    if options and not _OWN_OPTIONS.fullmatch(line, options.start()):
        return skip(number, line, "What follows the requirement is not an option such as --hash.")
    pins = {
        clause.version
        for clause in specifier or ()
        if clause.operator in ("==", "===") and not clause.version.endswith(".*")
    }
    return Listed(number, dependency.name, pins.pop() if len(pins) == 1 else None, dependency)
