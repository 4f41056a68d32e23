"""Text that a command is given, as people's tools save it."""

import codecs
import sys
from pathlib import Path

from wheelgraph.cli import CommandError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(name: str, errors: str = "strict") -> str:
    """Of a file, or of standard input for `-`. PowerShell's `>` writes UTF-16."""
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from None
    encoding = next((codec for mark, codec in _MARKS if content.startswith(mark)), None)
    if encoding is None and b"\0" in content[:2]:
        encoding = "utf-16-be" if content.startswith(b"\0") else "utf-16-le"
    try:
        return content.decode(encoding or "utf-8-sig", errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        source = "standard input" if name == "-" else name
        raise CommandError(f"{source}, line {line}: not UTF-8 or UTF-16 text") from None


def read_requirements_text(name: str) -> str:
    """Requirements are ASCII, so a comment in some other encoding need not stop the command."""
    text = read_text(name, errors="replace")
    if name == "-" and not text:
        # What a failed command leaves in a pipe must not pass for a file with nothing wrong in it.
        raise CommandError("standard input is empty")
    return text
