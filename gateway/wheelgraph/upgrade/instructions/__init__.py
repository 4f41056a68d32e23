"""How to carry out an upgrade: the edits to a project's files, and its tool's commands."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelgraph.projects.items import Skipped, shown
from wheelgraph.projects.paths import key_of
from wheelgraph.upgrade.instructions.commands import (
    commands_for,
    marker_for_forks,
    pins_of,
    tool_of,
)
from wheelgraph.upgrade.instructions.editor import Editor
from wheelgraph.upgrade.instructions.pythons import PythonEdits
from wheelgraph.upgrade.instructions.requirements import RequirementEdits
from wheelgraph.upgrade.instructions.upgrade import Upgrade
from wheelgraph_schema.model.enums import UpgradeReason
from wheelgraph_schema.types.upgrade import RequirementEdit

_COMPILED = re.compile(r"^#.*\bpip[ -]compile\b", re.M)


class Instructions(NamedTuple):
    """What a person has to do."""

    edits: Sequence[RequirementEdit]
    commands: Sequence[str]
    notes: Sequence[str]
    skipped: Sequence[Skipped]
    """What is skipped in the project once the edits are made."""
    admits_target: bool = False
    """Whether an edit widens a range of Pythons that excluded the target's."""


async def instructions_for(upgrade: Upgrade) -> Instructions:
    project, editor = upgrade.project, Editor(upgrade.request.files)
    tool = tool_of(upgrade, editor)
    requirements, pythons = RequirementEdits(upgrade, editor), PythonEdits(upgrade, editor)
    await requirements.make()
    await pythons.admit_target()
    if tool not in (None, "pip"):
        # Only uv can lock another release for older Pythons, and only if the ranges allow one.
        pythons.raise_floor(requirements.forced if tool == "uv" else pins_of(upgrade))
    if tool == "pdm" and upgrade.lock and pythons.admits_target:
        tool = None  # Its commands keep the Pythons for which the lock file was made.
    edits = editor.edits()
    if not (edits or upgrade.changes or requirements.to_add):
        return Instructions([], [], requirements.notes, requirements.skipped)

    notes = [*requirements.notes, *pythons.notes, *_notes_on_files(upgrade, editor, edits)]
    if tool != "uv":
        notes += (f"Add {each} to the project by hand." for each in requirements.to_add)
    commands, more = _commands_and_notes(upgrade, tool, requirements, pythons, edits)

    changed = {key_of(each.path) for each in edits} | {*(project.roots if commands else ())}
    skipped = [
        each
        for each in requirements.skipped
        if not (pythons.admits_target and each.text.startswith("Python ") and each.path in changed)
    ]
    return Instructions(edits, commands, [*notes, *more], skipped, pythons.admits_target)


def _commands_and_notes(
    upgrade: Upgrade,
    tool: str | None,
    requirements: RequirementEdits,
    pythons: PythonEdits,
    edits: Sequence[RequirementEdit],
) -> tuple[list[str], list[str]]:
    """The commands to run after the edits. Where there are none, a note says what to do."""
    pins, notes = pins_of(upgrade), []
    if tool is None:
        return [], [_what_to_do(upgrade, [*pins.values()])]
    marker = marker_for_forks(upgrade) if tool in ("uv", "poetry") else None
    if marker and upgrade.project.has_conflicts:
        return [], [
            "There are no commands, as uv cannot set a version for one of two extras or groups "
            f"that conflict. Put {', '.join(pins.values())} in the chosen one, and lock again."
        ]
    # All pins get one marker, since an older Python may need an old parent and its old cap.
    if tool == "uv" and (floor := pythons.floor_for(pins)):
        marker = " and ".join(filter(None, [f'python_full_version >= "{floor}"', marker]))
    if marker:
        pins = {name: f"{pin}; {marker}" for name, pin in pins.items()}
        notes.append(
            f"The commands set the planned versions where {marker}. Elsewhere {tool} picks the "
            "releases, which may still be vulnerable, so audit the new lock file."
        )
    if tool == "poetry":
        notes.append("The commands are for Poetry 2. In Poetry 1, `lock` needs `--no-update`.")
    unsaid = [e for name, e in pins.items() if tool != "pip" or name not in requirements.pinned]
    is_move = any(each.reason is UpgradeReason.TARGET for each in upgrade.changes)
    # Unless it is told, uv keeps the environment's Python, where the pins may not apply.
    needs_python = is_move or pythons.admits_target or bool(marker)
    commands = commands_for(
        upgrade, tool, unsaid, requirements.to_add, edits, needs_python=needs_python
    )
    return commands, notes


def _notes_on_files(
    upgrade: Upgrade, editor: Editor, edits: Sequence[RequirementEdit]
) -> Iterator[str]:
    if upgrade.lock and upgrade.project.declared is None:
        yield "The project's own ranges were not read. Widen any that excludes a planned version."
    for path in dict.fromkeys(key_of(each.path) for each in edits):
        has_source = path.endswith(".txt") and editor.source(f"{path[:-4]}.in").text
        if has_source or _COMPILED.search(editor.source(path).text[:1000]):
            yield (
                f"{shown(path)} is compiled from another file, which must admit the planned "
                "versions too. Otherwise the next compile undoes the edits."
            )


def _what_to_do(upgrade: Upgrade, pins: Sequence[str]) -> str:
    """The note for a project that gets no commands."""
    if not upgrade.lock:
        return "There are no commands, as the text is no file's. Make the edits, and install again."
    if upgrade.lock[1] == "Pipfile.lock" and pins:
        return (
            f"Pipenv locks a given version only if the Pipfile pins it, which `pipenv upgrade "
            f"{shlex.join(pins)}` does. Give `--dev` for those that are for development."
        )
    wanted = f" with {', '.join(pins)}" if pins else ""
    return f"There are no commands for this lock file. Make it again{wanted}."
