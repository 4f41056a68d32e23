"""Rewrites a range in its author's style. It takes the syntax of PEP 440, and Poetry's."""

import re

from packaging.version import Version

from wheelgraph.projects.poetry_syntax import specifiers
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.versions import read_specifier, read_version, satisfies

_CLAUSE = re.compile(
    r"(?P<gap>[\s,\\]*+)(?P<operator>[<>=!~^]*+)(?P<space>\s*+)(?P<text>[\w*][\w.*!+-]*+)"
)
_FLOORS, _CAPS = (">=", ">"), ("<=", "<")
_LOWEST = Version("0")


def admits(text: str, version: Version) -> bool:
    alternatives = specifiers(text.replace("\\", " "))
    return any(satisfies(str(version), read_specifier(each)) for each in alternatives)


def excludes(dependency: Dependency, version: Version | str) -> bool:
    return not satisfies(str(version), read_specifier(dependency.specifier))


def floor_of(text: str) -> Version:
    """The version at which a range starts."""

    def floor(specifier: str) -> Version:
        clauses = (c for c in read_specifier(specifier) or () if c.operator not in (*_CAPS, "!="))
        versions = (read_version(each.version.removesuffix(".*")) for each in clauses)
        return max(filter(None, versions), default=_LOWEST)

    return min(map(floor, specifiers(text)))


def widened(text: str, version: Version) -> str:
    """The range, with each clause that excludes the version changed to admit it."""
    if admits(text, version):
        return text
    if "|" in text:
        return f"{text} || {widened(text.rpartition('|')[2].strip(), version)}"

    def rewritten(clause: re.Match[str]) -> str:
        gap, operator, space, old = clause.groups()
        if admits(operator + old, version):
            return clause[0]
        if operator == "!=":
            return ""
        new = _like(old, operator, version)
        if not admits(operator + new, version):
            operator, new = {"<": "<=", ">": ">="}.get(operator, operator), version.public
        return f"{gap}{operator}{space}{new}"

    return _CLAUSE.sub(rewritten, text).lstrip(", ")


def _like(old: str, operator: str, version: Version) -> str:
    """What takes the place of a clause's version, with as many parts where that matters."""
    numbers = old.removesuffix(".*").removesuffix(".x")
    known = read_version(numbers)
    if known is None or (operator not in ("<", "~", "~=") and numbers == old):
        return str(version) if operator in ("", "=", "==", "===") else version.public
    parts = [*version.release, *[0] * len(known.release)][: len(known.release)]
    if operator == "<":
        # `<2.0` stops before a major release, and `<2.1` before a minor one.
        last = max((place for place, part in enumerate(known.release) if part), default=0)
        parts[last:] = [parts[last] + 1, *[0] * len(parts[last + 1 :])]
    return ".".join(map(str, parts)) + old.removeprefix(numbers)


def bounded(text: str, version: Version, *, is_cap: bool = False) -> str:
    """A range that admits the version, changed to start there, or with `is_cap` to end there."""
    operators = _CAPS if is_cap else _FLOORS
    new = f"{operators[0]}{version.public}"
    if text.strip() in ("", "*"):
        return new
    if "|" in text:
        parts = [each.strip() for each in text.split("|") if each.strip()]
        kept = (e for e in parts if admits(e, version) or (floor_of(e) < version) == is_cap)
        return " || ".join(
            bounded(each, version, is_cap=is_cap) if admits(each, version) else each
            for each in kept
        )
    if not is_cap and floor_of(text) >= version:
        return text
    for clause in _CLAUSE.finditer(text):
        operator = clause["operator"]
        is_alike = operator in ("~", "~=") and clause["text"].count(".") == new.count(".")
        is_floor = (operator == "^" or is_alike) and not is_cap
        if is_floor or operator in operators:
            new = f"{operator if is_floor else operators[0]}{clause['space']}{version.public}"
            return text[: clause.start("operator")] + new + text[clause.end() :]
    return f"{text},{new}" if is_cap else f"{new},{text}"
