"""The Pythons that a project supports, which an upgrade may have to change."""

import re
from collections.abc import Iterable

from packaging.version import Version

from wheelgraph.projects.poetry_syntax import specifiers
from wheelgraph.runtime.work import checkpoint
from wheelgraph.upgrade.instructions.editor import Editor
from wheelgraph.upgrade.instructions.places import PYTHON, TextPlace
from wheelgraph.upgrade.instructions.ranges import admits, bounded, floor_of, widened
from wheelgraph.upgrade.instructions.upgrade import Upgrade

_OF_LOCK = re.compile(r'^requires-python = "(.*)"', re.M)


class PythonEdits:
    """The `requires-python` of a project and its local projects, or what their tools call it."""

    def __init__(self, upgrade: Upgrade, editor: Editor) -> None:
        self._upgrade, self._editor = upgrade, editor
        self._places: list[TextPlace] = []
        self.notes: list[str] = []
        self.admits_target = False
        """Whether a range that excluded the target was edited."""

    async def admit_target(self) -> None:
        upgrade, target = self._upgrade, self._upgrade.target
        for path in dict.fromkeys(upgrade.project.project_files):
            await checkpoint()
            self._places += self._editor.source(path).places.get(PYTHON, ())
        series = Version(target.environment["python_version"])
        version = series if target.python.patch is None else Version(target.python_version)
        for place in self._places:
            draft = self._editor.draft(place)
            fits = admits(draft.range, version) or (place.is_poetry and admits(draft.range, series))
            # With a hint, it is the target that lacks its patch version.
            if not fits and not target.patch_hint(specifiers(draft.range)[0]):
                new = widened(draft.range, series)
                draft.range = new if admits(new, version) else widened(draft.range, version)
                self.admits_target = True

    def floor_for(self, names: Iterable[str]) -> Version | None:
        """The Python that these planned releases need, if the project also supports older ones."""
        entries = filter(None, map(self._upgrade.entries.get, names))
        needs = (each.file.requires_python or "" for each in entries)
        ours = [self._editor.draft(place).range for place in self._places] or self._of_lock()
        floor = max(map(floor_of, needs), default=None)
        return floor if floor and ours and floor > max(map(floor_of, ours)) else None

    def raise_floor(self, names: Iterable[str]) -> None:
        """Gives up the Pythons on which these planned releases do not install."""
        if not (floors := {name: floor for name in names if (floor := self.floor_for([name]))}):
            return
        floor, name = max((floor, name) for name, floor in floors.items())
        for place in self._places:
            draft = self._editor.draft(place)
            draft.range = bounded(draft.range, floor)
        self.notes.append(
            f"The planned release of {name} needs Python {floor}, and a lock file must serve every "
            "Python that the project supports. So the project has to give up the older ones."
        )

    def _of_lock(self) -> list[str]:
        lock = self._upgrade.lock
        return _OF_LOCK.findall(self._editor.source(lock[0]).text[:1000]) if lock else []
