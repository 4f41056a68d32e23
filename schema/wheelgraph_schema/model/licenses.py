"""Licence names, and SPDX expressions where the field and the classifiers leave no doubt."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import NamedTuple

MAX_NAME_LENGTH = 100
_MAX_CLASSIFIERS = 100

_FILLER = re.compile(r"\b(?:the|licen[sc]e[d]?|version|software|osi approved)\b|\bv(?=\.? ?\d)")
_SEPARATORS = re.compile(r"(?:[^\w+]|_)+")

# Names that fix both the licence and its version, as "BSD" and "GPLv3" (only, or later?) do not.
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
    "CC0-1.0": [
        "cc0",
        "cc0 1.0",
        "cc0 1.0 universal",
        "cc0 1.0 universal public domain dedication",
    ],
    "PostgreSQL": ["postgresql"],
    "Unlicense": ["unlicense"],
    "Zlib": ["zlib/libpng"],
}
# Names that leave something open, by the pattern of the SPDX identifiers that they may stand for.
_FAMILIES = {
    "AFL-*": ["afl", "academic free"],
    "AGPL-*": ["agpl", "gnu affero general public"],
    "AGPL-3.0*": ["agplv3", "agpl 3", "gnu affero general public 3"],
    "Apache-*": ["apache"],
    "Artistic-*": ["artistic"],
    "*BSD*": ["bsd"],
    "CC0-1.0": ["public domain"],
    "EPL-*": ["epl", "eclipse public"],
    "EUPL-*": ["eupl", "european union public"],
    "GFDL-*": ["gnu free documentation"],
    "GPL-*": ["gpl", "gnu gpl", "gnu general public"],
    "GPL-2.0*": ["gplv2", "gpl 2", "gnu gplv2", "gnu general public 2"],
    "GPL-3.0*": ["gplv3", "gpl 3", "gnu gplv3", "gnu general public 3"],
    "LGPL-*": ["lgpl", "gnu lesser general public", "gnu library or lesser general public"],
    "LGPL-2.*": ["lgplv2", "gnu lesser general public 2"],
    "LGPL-2.?-or-later": ["lgplv2+", "gnu lesser general public 2 or later"],
    "LGPL-3.0*": ["lgplv3", "lgpl 3", "gnu lesser general public 3"],
    "LicenseRef-*": ["proprietary", "other/proprietary"],
    "MPL-*": ["mpl", "mozilla public"],
    "NCSA": ["university of illinois/ncsa open source"],
    "PSF-*": ["psf", "python foundation"],
    "Python-*": ["psf", "python foundation"],
    "Unlicense": ["public domain"],
    "UPL-*": ["universal permissive"],
    "ZPL-*": ["zpl", "zope public"],
    "*": ["freely distributable", "freeware"],
}
_ABBREVIATION = re.compile(r"\(([^()]*)\)")
_IDENTIFIER = re.compile(r"[^\s()]+")
_POINTER = re.compile(r"(?:see\b.*|(?:licen[sc]e|copying)(?:\.\w+)?)", re.IGNORECASE)


class _License(NamedTuple):
    """What one name says of a licence."""

    name: str
    expression: str | None
    """Set when the name leaves no doubt."""
    patterns: Sequence[str]
    """The identifiers in that expression, else those it may mean. An unknown name has none."""

    def agrees_with(self, other: "_License") -> bool:
        pairs = product(self.patterns, other.patterns)
        return any(fnmatchcase(one, two) or fnmatchcase(two, one) for one, two in pairs)


def _key(name: str) -> str:
    return _SEPARATORS.sub(" ", _FILLER.sub(" ", name.lower())).strip()


_EXPRESSIONS = {_key(name): spdx for spdx, names in _NAMES.items() for name in names}
_PATTERNS = [(_key(name), pattern) for pattern, names in _FAMILIES.items() for name in names]


def _expression_of(name: str) -> str | None:
    if expression := _EXPRESSIONS.get(_key(name)):
        return expression
    from packaging import licenses  # Slow to import.

    try:
        return licenses.canonicalize_license_expression(name)
    except licenses.InvalidLicenseExpression:
        return None


def _read(name: str, expression: str | None) -> _License:
    if expression is not None:
        identifiers = set(_IDENTIFIER.findall(expression)) - {"AND", "OR", "WITH"}
        return _License(name, expression, sorted(identifiers))
    key = _key(_ABBREVIATION.sub(" ", name))
    return _License(name, None, [pattern for known, pattern in _PATTERNS if known == key])


def _read_name(name: str) -> _License:
    expression = _expression_of(name)
    # "The MIT License (MIT)" repeats itself; "MIT (except the data)" says something more.
    if expression is None and len(inside := _ABBREVIATION.findall(name)) == 1:
        outside = _read(name, _EXPRESSIONS.get(_key(_ABBREVIATION.sub(" ", name))))
        if outside.agrees_with(_read(inside[0], _expression_of(inside[0]))):
            return outside
        return _License(name, None, ())
    return _read(name, expression)


def _read_classifier(name: str) -> _License:
    """A classifier's brackets hold its abbreviation, which may be its SPDX identifier."""
    spellings = (_ABBREVIATION.sub(" ", name), *_ABBREVIATION.findall(name))
    return _read(name, next(filter(None, map(_expression_of, spellings)), None))


def _classified(classifiers: Sequence[str]) -> list[_License]:
    names = (c.rpartition("::")[2].strip() for c in classifiers if c.startswith("License ::"))
    named = [name for name in dict.fromkeys(names) if name not in ("OSI Approved", "DFSG approved")]
    return [_read_classifier(name[:MAX_NAME_LENGTH]) for name in named[:_MAX_CLASSIFIERS]]


def _declared(lines: Sequence[str]) -> _License | None:
    """The licence that a one-line field names, or a full text's title if that is a known one."""
    if not lines or len(lines[0]) > MAX_NAME_LENGTH or _POINTER.fullmatch(lines[0]):
        return None
    declared = _read_name(lines[0].strip("#= "))
    return declared if declared.name and (len(lines) == 1 or declared.patterns) else None


def infer_expression(text: str | None, classifiers: Sequence[str]) -> str | None:
    declared, classified = _declared(_lines(text)), _classified(classifiers)
    if declared and not all(map(declared.agrees_with, classified)):
        return None
    if declared and declared.expression:
        return declared.expression
    # One classifier settles "GPLv3" as "... (GPLv3+)". Several may mean a choice or a combination.
    return classified[0].expression if len(classified) == 1 else None


def display_name(text: str | None, classifiers: Sequence[str]) -> str | None:
    """The name of a licence that has no expression. Where the two sources differ, it has both."""
    lines, classified = _lines(text), _classified(classifiers)
    shown = classified
    if declared := _declared(lines):
        others = [c for c in classified if declared.patterns and not declared.agrees_with(c)]
        # A full text's title omits the version, so classifiers that agree with it say more.
        if others or len(lines) == 1 or not classified:
            shown = [declared, *others]
    names = ", ".join(each.name for each in shown)
    return (names if len(names) <= MAX_NAME_LENGTH else f"{names[: MAX_NAME_LENGTH - 1]}…") or None


def _lines(text: str | None) -> list[str]:
    return text.strip().splitlines() if text else []
