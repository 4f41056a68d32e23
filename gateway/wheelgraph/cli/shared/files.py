"""Text that a command is given, as people's tools save it."""

import json
import sys
from pathlib import Path

from wheelgraph.cli import CommandError


def read_text(name: str, errors: str = "strict") -> str:
    """The text of a file, or of standard input for `-`, in UTF-8, UTF-16 or UTF-32."""
    try:
        content = sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from None
    try:
        # PowerShell's `>` writes UTF-16. JSON's rule suits any text that starts with ASCII.
        return content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        source = "standard input" if name == "-" else name
        raise CommandError(f"{source}, line {line}: not UTF-8 or UTF-16 text") from None


def read_requirements_text(name: str) -> str:
    """The text of a requirements or lock file."""
    # Requirements are ASCII, so a comment in some other encoding need not stop the command.
    text = read_text(name, errors="replace")
    if name == "-" and not text:
        # What a failed command leaves in a pipe must not pass for a file with nothing wrong in it.
        raise CommandError("standard input is empty")
    return text
