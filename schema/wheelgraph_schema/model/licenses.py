"""Licence names, and SPDX expressions where the field and the classifiers leave no doubt."""

import re
from collections.abc import Sequence

MAX_NAME_LENGTH = 100

_FILLER = re.compile(r"\b(?:the|licen[sc]e[d]?|version|software|osi approved)\b|\bv(?=\.? ?\d)")
_SEPARATORS = re.compile(r"[^a-z0-9+]+")

# Names that fix both the licence and its version. "BSD", "Apache" and "GPLv3" (only, or later?)
# do not, so they are absent.
_NAMES = {
    "MIT": ["mit", "expat", "mit expat"],
    "MIT-0": ["mit no attribution"],
    "Apache-2.0": ["apache 2", "apache 2.0", "apache2", "apachev2", "asl 2.0"],
    "BSD-2-Clause": ["bsd 2-clause", "2-clause bsd", "simplified bsd", "bsd-2"],
    "BSD-3-Clause": [
        "bsd 3-clause",
        "3-clause bsd",
        "new bsd",
        "bsd new",
        "modified bsd",
        "revised bsd",
        "bsd-3",
        'bsd 3-clause "new" or "revised"',
    ],
    "0BSD": ["zero-clause bsd"],
    "ISC": ["isc", "iscl"],
    "MPL-1.0": ["mozilla public 1.0"],
    "MPL-1.1": ["mpl 1.1", "mozilla public 1.1"],
    "MPL-2.0": ["mpl 2.0", "mpl2", "mplv2", "mozilla public 2.0"],
    "GPL-2.0-or-later": ["gplv2+", "gpl2+", "gnu general public 2 or later"],
    "GPL-3.0-or-later": ["gplv3+", "gpl3+", "gnu general public 3 or later"],
    "LGPL-2.1-or-later": ["lgplv2.1+"],
    "LGPL-3.0-or-later": ["lgplv3+", "gnu lesser general public 3 or later"],
    "AGPL-3.0-or-later": ["agplv3+", "gnu affero general public 3 or later"],
    "EPL-1.0": ["eclipse public 1.0"],
    "EPL-2.0": ["eclipse public 2.0"],
    "EUPL-1.1": ["european union public 1.1"],
    "EUPL-1.2": ["european union public 1.2"],
    "BSL-1.0": ["boost 1.0"],
    "CC0-1.0": ["cc0", "cc0 1.0 universal", "cc0 1.0 universal public domain dedication"],
    "Unlicense": ["unlicense"],
    "Zlib": ["zlib/libpng"],
}
_ABBREVIATION = re.compile(r"\([^()]*\)")
_POINTER = re.compile(r"(?:see\b.*|(?:licen[sc]e|copying)(?:\.\w+)?)", re.IGNORECASE)


def _key(name: str) -> str:
    return _SEPARATORS.sub(" ", _FILLER.sub(" ", name.lower())).strip()


_EXPRESSIONS = {_key(name): spdx for spdx, names in _NAMES.items() for name in names}


def _expression_of(name: str) -> str | None:
    if expression := _EXPRESSIONS.get(_key(name)):
        return expression
    from packaging import licenses  # Slow to import.

    try:
        return licenses.canonicalize_license_expression(name)
    except licenses.InvalidLicenseExpression:
        pass
    # "The MIT License (MIT)" repeats itself; "MIT (except the data)" says something more.
    inside, outside = _ABBREVIATION.findall(name), _ABBREVIATION.sub(" ", name)
    expression = _EXPRESSIONS.get(_key(outside))
    if len(inside) == 1 and expression and _expression_of(inside[0][1:-1]) == expression:
        return expression
    return None


def _classified(classifiers: Sequence[str]) -> list[str]:
    names = (c.rpartition("::")[2].strip() for c in classifiers if c.startswith("License ::"))
    return [name for name in dict.fromkeys(names) if name not in ("OSI Approved", "DFSG approved")]


def _short_name(text: str | None) -> str | None:
    """The licence's name: a one-line field, or a full text's title if it names a known licence."""
    lines = text.strip().splitlines() if text else []
    if not lines or len(lines[0]) > MAX_NAME_LENGTH or _POINTER.fullmatch(lines[0]):
        return None
    title = lines[0].strip("#= ")
    return title if len(lines) == 1 or _expression_of(title) else None


def infer_expression(text: str | None, classifiers: Sequence[str]) -> str | None:
    classified = _classified(classifiers)
    from_classifiers = [_EXPRESSIONS.get(_key(_ABBREVIATION.sub(" ", name))) for name in classified]
    if name := _short_name(text):
        expression = _expression_of(name)
        if expression is None:
            # "GPLv3" beside the classifier "... (GPLv3+)" is settled; "BSD" beside MIT's is not.
            agrees = len(classified) == 1 and _key(name) in _key(classified[0])
            return from_classifiers[0] if agrees else None
        contradicted = any(other and other not in expression for other in from_classifiers)
        return None if contradicted else expression
    # Several classifiers may mean a choice or a combination.
    return from_classifiers[0] if len(classified) == 1 else None


def display_name(text: str | None, classifiers: Sequence[str]) -> str | None:
    if name := _short_name(text):
        return name
    names = ", ".join(_classified(classifiers))
    return (names if len(names) <= MAX_NAME_LENGTH else f"{names[: MAX_NAME_LENGTH - 1]}…") or None
