"""A release's wheels, grouped by source, system and processor."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from wheelgraph_schema.model.enums import PackageSource, WheelSystem
from wheelgraph_schema.model.wheel_tags import Interpreter, interpreters_of, machines_of

if TYPE_CHECKING:
    from wheelgraph_schema.types.file import File

_SOURCES, _SYSTEMS = list(PackageSource), list(WheelSystem)


class Place(NamedTuple):
    """What the wheels of one row have in common."""

    source: PackageSource
    system: WheelSystem
    architecture: str | None

    def sort_key(self) -> tuple[int, int, str]:
        return _SOURCES.index(self.source), _SYSTEMS.index(self.system), self.architecture or ""


class Cell(NamedTuple):
    """A wheel, under one of its Pythons."""

    interpreter: Interpreter
    file: "File"
    minimum_version: tuple[int, int] | None


Matrix = dict[Place, list[Cell]]


def matrix_of(files: "Iterable[File]") -> Matrix:
    rows: Matrix = defaultdict(list)
    for file in files:
        interpreters = interpreters_of(file.python_tags, file.abi_tags)
        for tag in file.platform_tags:
            for system, architecture, minimum in machines_of(tag):
                cells = [Cell(each, file, minimum) for each in interpreters]
                rows[Place(file.source, system, architecture)] += cells
    return {place: rows[place] for place in sorted(rows, key=Place.sort_key)}


def difference(matrix: Matrix, other: Matrix) -> Matrix:
    """The rows of a matrix, with only the Pythons that the other's same row lacks."""
    rows: Matrix = {}
    for place, cells in matrix.items():
        theirs = {cell.interpreter for cell in other.get(place, ())}
        left = {each: each.without(theirs) for each in {cell.interpreter for cell in cells}}
        rows[place] = [c._replace(interpreter=each) for c in cells for each in left[c.interpreter]]
    return {place: cells for place, cells in rows.items() if cells}
