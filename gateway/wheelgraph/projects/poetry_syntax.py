"""Poetry's own ways to write a dependency, put into the standard ones."""

import re
from itertools import pairwise

from msgspec.structs import replace

from wheelgraph.projects.items import NOT_FROM_AN_INDEX, Listed, Skipped, read_requirement, skip
from wheelgraph.projects.tables import StrictTable, keys
from wheelgraph_schema.model.names import read_name
from wheelgraph_schema.model.versions import MAX_SPECIFIER_LENGTH, read_version

_OR = re.compile(r"\|\|?")
_CLAUSE = re.compile(r"(?:([<>=!~^]++)\s*+)?([^\s,]++)")


class PoetryDependency(StrictTable):
    """A dependency in its long form, in a pyproject.toml or in a poetry.lock."""

    harmless = keys("branch tag rev subdirectory develop")

    version: str = "*"
    extras: tuple[str, ...] = ()
    markers: str = ""
    python: str = ""
    platform: str = ""
    optional: bool = False
    allow_prereleases: bool | None = None
    source: str = ""
    git: str = ""
    url: str = ""
    path: str = ""
    file: str = ""

    @property
    def marker(self) -> str:
        platforms = (
            f"sys_platform {'!=' if '!' in each else '=='} '{each.strip(' !=')}'"
            for each in _OR.split(self.platform[:MAX_SPECIFIER_LENGTH])
            if each.strip(" *")
        )
        parts = (self.markers, python_marker(self.python), " or ".join(platforms))
        return " and ".join(f"({part})" for part in parts if part)

    def requirement(self, name: str) -> Listed | Skipped:
        """The requirement, without its marker."""
        if elsewhere := self.git or self.url or self.path or self.file:
            skipped = skip(None, f"{name} @ {elsewhere}", NOT_FROM_AN_INDEX, name=read_name(name))
            names = tuple(filter(None, map(read_name, self.extras)))
            return replace(skipped, folder=self.path or None, extras=names)
        if (specifier := _one_specifier(self.version)) is None:
            reason = "Its ranges cannot be written as one PEP 440 specifier."
            return skip(None, f"{name} {self.version}", reason, name=read_name(name))
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        return read_requirement(f"{name}{extras}{specifier}")


PoetryDependencies = dict[str, str | PoetryDependency | list[PoetryDependency]]


def long_forms(dependencies: PoetryDependencies) -> list[tuple[str, PoetryDependency]]:
    """Each name with its dependency. A name can have several, for different machines."""
    return [
        (name, PoetryDependency(each) if isinstance(each, str) else each)
        for name, given in dependencies.items()
        for each in (given if isinstance(given, list) else [given])
    ]


def specifiers(constraint: str) -> list[str]:
    """A PEP 440 specifier for each alternative of a constraint such as `^1.2 || 3.*`."""
    return [",".join(map("".join, clauses)) for clauses in _alternatives(constraint)]


def _one_specifier(constraint: str) -> str | None:
    """The specifier for a constraint, if its alternatives leave no gap, as in `^1.2 || ^2`."""
    alternatives = [dict(clauses) for clauses in _alternatives(constraint)]
    if len(alternatives) == 1:
        return specifiers(constraint)[0]
    spans = []
    for bounds in alternatives:
        low, high = read_version(bounds.pop(">=", "")), read_version(bounds.pop("<", ""))
        if bounds or low is None or high is None:
            return None
        spans.append((low, high))
    spans.sort()
    if any(high < low for (_, high), (low, _) in pairwise(spans)):
        return None
    return f">={spans[0][0]},<{max(high for _, high in spans)}"


def python_marker(constraint: str) -> str:
    """The marker for a constraint on Python. It is empty if that allows any."""
    alternatives = [
        " and ".join(
            f"python{'_full' * (version.count('.') > 1)}_version {operator} '{version}'"
            for operator, version in clauses
        )
        for clauses in _alternatives(constraint)
    ]
    return " or ".join(alternatives) if all(alternatives) else ""


def _alternatives(constraint: str) -> list[list[tuple[str, str]]]:
    if len(constraint) > MAX_SPECIFIER_LENGTH:
        return [[("", constraint)]]  # Whatever reads it next will refuse it.
    return [
        [clause for given in _CLAUSE.findall(alternative) for clause in _clauses(*given)]
        for alternative in _OR.split(constraint)
    ]


def _clauses(operator: str, text: str) -> list[tuple[str, str]]:
    if text == "*":
        return []
    if operator in ("^", "~") and (version := read_version(text)):
        release = version.release
        if operator == "~":
            kept = min(len(release), 2)
        else:
            kept = next((count for count, part in enumerate(release, 1) if part), len(release))
        bound = (*release[: kept - 1], release[kept - 1] + 1)
        return [(">=", text), ("<", ".".join(map(str, bound)))]
    if text.endswith((".x", ".X")):
        text = f"{text[:-1]}*"
    return [("==" if operator in ("", "=") else operator, text)]
