"""A release's wheels, grouped by source, system and processor."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, NamedTuple

from wheelgraph_schema.model.enums import PackageSource, WheelSystem
from wheelgraph_schema.model.files import D
from wheelgraph_schema.model.wheel_tags import Interpreter, interpreters_of, machines_of

_SOURCES, _SYSTEMS = list(PackageSource), list(WheelSystem)


class Place(NamedTuple):
    """What the wheels of one row have in common."""

    source: PackageSource
    system: WheelSystem
    architecture: str | None

    def sort_key(self) -> tuple[int, int, str]:
        return _SOURCES.index(self.source), _SYSTEMS.index(self.system), self.architecture or ""


class Cell(NamedTuple, Generic[D]):
    """A wheel, under one of its Pythons."""

    interpreter: Interpreter
    file: D
    minimum_version: tuple[int, int] | None


Matrix = dict[Place, list[Cell[D]]]


def matrix_of(files: Iterable[D]) -> Matrix[D]:
    rows: Matrix[D] = defaultdict(list)
    for file in files:
        interpreters = interpreters_of(file.python_tags, file.abi_tags)
        for tag in file.platform_tags:
            for system, architecture, minimum in machines_of(tag):
                cells = [Cell(each, file, minimum) for each in interpreters]
                rows[Place(file.source, system, architecture)] += cells
    return {place: rows[place] for place in sorted(rows, key=Place.sort_key)}


def system_minimums(matrix: Matrix[D]) -> dict[Place, str]:
    """The oldest glibc, musl or macOS that any wheel of a row takes, for the rows that say."""
    return {
        place: ".".join(map(str, min(given)))
        for place, cells in matrix.items()
        if (given := [cell.minimum_version for cell in cells if cell.minimum_version])
    }


def difference(matrix: Matrix[D], other: Matrix[D]) -> Matrix[D]:
    """The rows of a matrix, with only the Pythons that the other's same row lacks."""
    rows: Matrix[D] = {}
    for place, cells in matrix.items():
        theirs = {cell.interpreter for cell in other.get(place, ())}
        left = {each: each.without(theirs) for each in {cell.interpreter for cell in cells}}
        rows[place] = [c._replace(interpreter=each) for c in cells for each in left[c.interpreter]]
    return {place: cells for place, cells in rows.items() if cells}
