"""Settings that are given as files in `--secrets-dir`.

pydantic-settings has a source for these, but it only warns about a missing folder or a broken link,
and skips a misspelt name. Any of those could start a gateway without its tokens.
"""

import os
import re
import stat
from collections.abc import Collection
from difflib import get_close_matches
from pathlib import Path

from wheelgraph.settings.variables import PREFIX, variable_of

_LIKENESS_OF_A_SLIP = 0.85
_MEANT_FOR_TOKENS = re.compile(r"API[-_]?TOKEN")
_EXAMPLE = variable_of("api_tokens")


def find_secrets(folder: str | os.PathLike[str], settings: Collection[str]) -> dict[str, Path]:
    """The folder's file for each of these settings that has one. Raises `ValueError`."""
    if not str(folder).strip():
        raise ValueError("--secrets-dir: must be a folder")
    try:
        # No shell expands the ~ in --secrets-dir=~/secrets, or in a .env file.
        paths = sorted(Path(os.path.expanduser(folder)).iterdir())  # noqa: PTH111
    except OSError as error:
        raise ValueError(f"--secrets-dir: {folder} cannot be read: {error.strerror}") from None
    by_variable = {variable_of(setting): setting for setting in settings}
    found: dict[str, Path] = {}
    # Kubernetes keeps the real files in hidden folders, such as `..data`.
    for path in (path for path in paths if not path.name.startswith(".")):
        if (name := path.name.upper()) in by_variable:
            if (first := found.setdefault(by_variable[name], path)) is not path:
                raise ValueError(f"{path}: is for the same setting as {first.name}")
        elif similar := get_close_matches(name, by_variable, 1, _LIKENESS_OF_A_SLIP):
            raise ValueError(f"{path}: names no setting; did you mean {similar[0]}?")
        elif name.startswith(PREFIX) or _MEANT_FOR_TOKENS.match(name):
            raise ValueError(f"{path}: names no setting that a file can give, such as {_EXAMPLE}")
    if not found:
        raise ValueError(f"--secrets-dir: {folder} has no file for a setting, such as {_EXAMPLE}")
    return found


def read_secret(path: Path) -> str:
    """A file's text, without a byte order mark or the space around it. Raises `ValueError`."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise ValueError(f"{path}: is not a file")
        text = path.read_text("utf-8-sig").strip()
    except OSError as error:
        raise ValueError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeError:
        raise ValueError(f"{path}: is not UTF-8 text") from None
    if is_blank(text):
        raise ValueError(f"{path}: is empty")
    if re.search(r"^\s*#", text, re.MULTILINE):  # It would become a token that is easy to guess.
        raise ValueError(f"{path}: has a comment, which a secret file may not have")
    return text


def is_blank(value: object) -> bool:
    """Whether it is a text that gives no value. Commas alone would make an empty list."""
    return isinstance(value, str) and not re.search(r"[^\s,]", value)
