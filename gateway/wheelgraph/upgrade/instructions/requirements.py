"""Decides which of a project's requirements an upgrade changes, and which it adds."""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from msgspec.structs import replace
from packaging.version import Version

from wheelgraph.projects.items import NOT_INSTALLED, Effect, Listed, pinned_version, shown, skip
from wheelgraph.runtime.work import checkpoint
from wheelgraph.upgrade.instructions.editor import Editor
from wheelgraph.upgrade.instructions.places import TextPlace
from wheelgraph.upgrade.instructions.ranges import admits, bounded, excludes, widened
from wheelgraph.upgrade.instructions.upgrade import Upgrade
from wheelgraph_schema.model.dependencies import Dependency, read_dependency
from wheelgraph_schema.model.enums import PYPI, UpgradeReason
from wheelgraph_schema.model.versions import read_version, version_key
from wheelgraph_schema.types.upgrade import UpgradeChange

_DIGEST = re.compile(r"\w+:\w+", re.ASCII)


class RequirementEdits:
    """Makes a project's requirements admit the planned versions, and without a lock, force them."""

    def __init__(self, upgrade: Upgrade, editor: Editor) -> None:
        self._upgrade, self._editor, project = upgrade, editor, upgrade.project
        self.notes: list[str] = []
        self.skipped = list(project.skipped)
        self.to_add: list[str] = []
        """The requirements for which no file has a place."""
        self.pinned: set[str] = set()
        self.forced: set[str] = set()
        """The packages whose old versions the files no longer allow."""
        self._forced_everywhere: dict[str | None, Version] = {}
        """The planned version of each forced package whose line has no marker."""
        self._changes = {each.name: each for each in upgrade.changes}
        self._own = project.own_ranges
        self._listed: defaultdict[str, list[Listed]] = defaultdict(list)
        for item in self._own:
            self._listed[item.name].append(item)
            if pinned_version(item.dependency.specifier):
                self.pinned.add(item.name)
        self._has_hashes = project.options.requires_hashes or any(e.hashes for e in self._own)
        kept = upgrade.entries.keys() - {e.name for e in upgrade.changes if e.before is None}
        self._pins_all = not upgrade.lock and (
            self._has_hashes or (bool(self.pinned) and kept <= self.pinned)
        )
        self._removes_vulnerable = any(e.fixes and e.after is None for e in upgrade.changes)

    async def make(self) -> None:
        requested = defaultdict(list)
        for each in self._upgrade.requested:
            requested[str(each.name)].append(each)
        for name, entry in self._upgrade.entries.items():
            await checkpoint()
            if version := read_version(entry.release.version):
                await self._change(name, version)
                await self._add_missing(name, version, requested[name])
            elif name in self._changes:
                self.notes.append(f"Move {name} by hand, as its version is not of PEP 440.")
        self.notes += dict.fromkeys(
            f"The range in {item.text} could not be read. Check that it admits {change.after}."
            for item in self._upgrade.project.declared_skipped
            if (change := self._changes.get(item.name or "")) and change.after
            if item.may_install and item.reason != NOT_INSTALLED
        )
        self._report_contradicted()

    def _report_contradicted(self) -> None:
        """Marks the ranges for other machines that exclude what an edit forces on all machines."""
        project = self._upgrade.project
        for item in project.declared_skipped if self._upgrade.lock else project.skipped:
            version = self._forced_everywhere.get(item.name) if item.is_from_index else None
            if version and excludes(read_dependency(item.text), version):
                reason = (
                    f"It is outside the plan, but excludes {version}, which the edits ask for on "
                    "every machine. Change it too, or give the edited line a marker."
                )
                self.skipped.append(replace(item, reason=reason, effect=Effect.MAY_DIFFER))

    async def _change(self, name: str, version: Version) -> None:
        entry, change = self._upgrade.entries[name], self._changes.get(name)
        for item in self._listed[name]:
            await checkpoint()
            lacks_hash = bool(item.hashes) and not entry.file.has_hash_among(item.hashes)
            if not (excludes(item.dependency, version) or lacks_hash or self._needs_bound(change)):
                continue
            hashes = await self._hashes(name) if item.hashes else []
            if hashes and not change:
                if item.hashes.isdisjoint(hashes):
                    # New hashes would hide what the old ones are there to show.
                    reason = "No file of that release has one of its hashes. Find out why."
                    found = skip(
                        item.line, item.dependency.requirement, reason, Effect.MAY_DIFFER, item.name
                    )
                    self.skipped.append(replace(found, path=item.path))
                    continue
                hashes = sorted({*hashes, *filter(_DIGEST.fullmatch, item.hashes)})
            places = self._editor.source(item.path).places_of(item)
            # A bare name in a setup.py might also be a keyword.
            if places[1:] and not item.dependency.specifier and item.path.endswith("setup.py"):
                places = []
            done = [self._edit(item, place, version, hashes) for place in places]
            if not (done and all(done)):
                what = f"{shown(item.dependency.requirement)} in {shown(item.path)}"
                self.notes.append(f"{what} could not be edited. Change it by hand for {version}.")

    def _edit(
        self, item: Listed, place: TextPlace, version: Version, hashes: Sequence[str]
    ) -> bool:
        """Whether the requirement in this place could be changed."""
        source, change = self._editor.source(item.path), self._changes.get(item.name)
        old = source.text[place.low : place.high]
        new = widened(old, version)
        if not admits(new, version) or (new == old and excludes(item.dependency, version)):
            return False
        # Other options between a requirement and its hashes may hold a password.
        if hashes and len(source.hashes_after(place)) < len(item.hashes):
            return False
        if change and self._needs_bound(change):
            new = bounded(new, version, is_cap=_is_downgrade(change))
        before = read_version(change.before or "") if change else None
        if not (before and admits(new, before)):
            self.forced.add(item.name)
            # In Poetry's table, a package has several ranges only if each has a marker.
            if not (place.is_poetry or read_dependency(item.dependency.requirement).marker):
                self._forced_everywhere[item.name] = version
        draft = self._editor.draft(place)
        draft.range, draft.hashes = new, hashes
        return True

    def _needs_bound(self, change: UpgradeChange | None) -> bool:
        """Whether an installer could undo the change, or find no cause to make it."""
        if not (change and change.before) or self._upgrade.lock or change.name in self.pinned:
            return False
        if change.reason is UpgradeReason.TARGET and _is_downgrade(change):
            return True
        is_fix = bool(change.fixes) or self._removes_vulnerable
        return is_fix or change.reason is UpgradeReason.REQUESTED

    async def _add_missing(self, name: str, version: Version, asked: Sequence[Dependency]) -> None:
        change, project = self._changes.get(name), self._upgrade.project
        listed = [each for each in self._listed[name] if not each.is_constraint]
        locked = (e for e in project.requirements if e.name == name) if asked else ()
        known = {extra for each in (*listed, *locked) for extra in each.dependency.extras}
        extras = sorted({extra for each in asked for extra in each.extras} - known)
        is_new = change is not None and (change.before is None or not self._upgrade.lock)
        is_lacking = bool(extras or (asked and is_new and not listed))
        written = f"{name}[{','.join(extras)}]" if extras else name
        if self._pins_all and (is_lacking or name not in self.pinned):
            self.pinned.add(name)
            hashes = await self._hashes(name) if self._has_hashes else []
            self._add(f"{written}=={version}", () if is_lacking else self._neighbours(name), hashes)
        elif is_lacking:
            ranges = ",".join(each.specifier for each in asked if each.specifier)
            if change and change.fixes and not self._upgrade.lock:
                ranges = bounded(ranges, version, is_cap=_is_downgrade(change))
            self._add(written + ranges, ())
        elif change and self._needs_bound(change) and not self._listed[name]:
            bound = bounded("", version, is_cap=_is_downgrade(change))
            self._add(name + bound, self._neighbours(name))
        else:
            return
        self.forced.add(name)
        self._forced_everywhere[name] = version

    def _neighbours(self, name: str) -> list[Listed]:
        """The requirements that lead to a package, so that it is added to the same list."""
        entries, waiting, seen = self._upgrade.entries, deque([name]), {name}
        while waiting:
            if self._listed[current := waiting.popleft()]:
                continue
            parents = set(entries[current].required_by_names) - seen
            seen |= parents
            waiting += parents
        found = [each for each in self._own if each.name in seen]
        return sorted(found, key=lambda each: not pinned_version(each.dependency.specifier))

    def _add(self, requirement: str, beside: Sequence[Listed], hashes: Sequence[str] = ()) -> None:
        editor, roots = self._editor, self._upgrade.project.roots
        plain = [path for path, kind in roots.items() if kind is None]
        first = beside[0] if beside else None
        if first and first.line:
            editor.append(first.path, requirement, hashes)
        elif first and editor.insert(editor.source(first.path).places_of(first), requirement):
            return
        elif plain:
            editor.append(plain[0], requirement, hashes)
        elif not editor.insert(self._main_list(), requirement):
            self.to_add.append(requirement)

    def _main_list(self) -> list[TextPlace]:
        """The places of the project's own dependencies, if it has them in TOML."""
        found = self._editor.source(self._upgrade.project_file or "").places
        places = sorted(place for each in found.values() for place in each)
        standard = [e for e in places if e.key in ("project/dependencies", "dependencies")]
        return standard or [e for e in places[::-1] if e.key.startswith("tool/poetry/dependencies")]

    async def _hashes(self, name: str) -> list[str]:
        """Those of all the release's files, so that the line also serves other machines."""
        entry = self._upgrade.entries[name]
        files = [*entry.alternatives, *await entry.release.files_from(PYPI)]
        hashes = sorted({e for file in files if _DIGEST.fullmatch(e := file.hash_for_pip() or "")})
        if not hashes:
            self.notes.append(f"The index gives no hash for {name}. Add one with `pip hash`.")
        return hashes


def _is_downgrade(change: UpgradeChange) -> bool:
    return version_key(change.after or "") < version_key(change.before or "")
