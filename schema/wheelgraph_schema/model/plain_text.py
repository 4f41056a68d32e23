"""Which of a source's texts may stand in a terminal, a shell line or a file for an installer."""

import re

from wheelgraph_schema.model.enums import FileKind
from wheelgraph_schema.model.files import kind_of

# Debian's rule, less a final hyphen, which tells apt to remove the package.
_APT_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+.]")
_PATH = re.compile(r"[/\\]|^[A-Za-z]:|^\.\.?$")
_VERSION = re.compile(r"[A-Za-z0-9._+!~:-]+")


def is_apt_name(text: str) -> bool:
    return _APT_NAME.fullmatch(text) is not None


def is_plain_filename(text: str) -> bool:
    """Whether it is one path component on every system, with no control character."""
    return text.isprintable() and not _PATH.search(text)


def is_plain_version(text: str) -> bool:
    """Whether an installer reads it as a version. pip takes `a===1.zip` for a file."""
    version = text.strip()
    return _VERSION.fullmatch(version) is not None and kind_of(version) is FileKind.OTHER


def harmless(line: str) -> str:
    """The line without control characters, which package authors could aim at a terminal."""
    return line if line.isprintable() else "".join(c if c.isprintable() else " " for c in line)
