"""The outcome of a resolution, and the files that installers take it in."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import tomli_w

from wheelgraph_schema.answers import Conflict, Pick, PlanView
from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_version


class Plan(PlanView):
    def __init__(
        self,
        target: Target,
        picks: Sequence[Pick] = (),
        notes: Sequence[str] = (),
        *,
        conflicts: Sequence[Conflict] = (),
        explanation: str | None = None,
    ) -> None:
        self._target = target
        self.entries = picks
        self.notes = notes
        self.conflicts = conflicts
        self.explanation = explanation
        self.is_solved = explanation is None
        self.is_complete = self.is_solved and all(pick.dependencies_known for pick in picks)
        sizes = [pick.file.size for pick in picks if pick.file.size is not None]
        self.download_size = sum(sizes) if self.is_solved and len(sizes) == len(picks) else None
        self.known_apt_dependencies = sorted(
            {name for pick in picks for name in pick.file.apt_dependencies or ()}
        )

    def _heading(self) -> str:
        lines = [f"Resolved by Wheelgraph for {self._target.label}.", *self.notes]
        if self.known_apt_dependencies:
            lines.append(f"First: sudo apt install {' '.join(self.known_apt_dependencies)}")
        return "".join(map(_comment, lines))

    @cached_property
    def requirements_txt(self) -> str | None:
        if not self.is_solved:
            return None
        heading = self._heading()
        if any(pick.file.source is PIWHEELS for pick in self.entries):
            heading += _comment("Needs piwheels as an extra index, as on Raspberry Pi OS.")
        return heading + "".join(map(_pinned_with_hashes, self.entries))

    @cached_property
    def pylock_toml(self) -> str | None:
        if not self.is_solved:
            return None
        environment = self._target.environment
        lock = {
            "lock-version": "1.0",
            # Not the processor: a 32-bit system on a 64-bit kernel reports the kernel's.
            "environments": [f"sys_platform == '{environment['sys_platform']}'"],
            "requires-python": f"=={environment['python_version']}.*",
            "created-by": "wheelgraph",
            "packages": [_locked(pick) for pick in self.entries],
        }
        return self._heading() + tomli_w.dumps(lock)


def _comment(text: str) -> str:
    """Its words can be a package author's, who must not get a line of their own."""
    return f"# {''.join(c if c.isascii() and c.isprintable() else '?' for c in text)}\n"


def _pinned_with_hashes(pick: Pick) -> str:
    name, version = pick.release.package_name, pick.release.version.strip()
    extras = f"[{','.join(pick.extras)}]" if pick.extras else ""
    operator = "==" if read_version(version) else "==="
    # Every usable file is allowed: where both sources have one, pip may take either.
    hashes = sorted({f"--hash=sha256:{file.sha256}" for file in pick.alternatives if file.sha256})
    lines = " \\\n    ".join([f"{name}{extras}{operator}{version}", *hashes])
    via = f"    # via {', '.join(pick.required_by_names)}\n" if pick.required_by_names else ""
    return f"{lines}\n{via}"


def _locked(pick: Pick) -> dict[str, Any]:
    file, version = pick.file, read_version(pick.release.version)
    hashes = {"sha256": file.sha256} if file.sha256 else _given(md5=file.md5)
    download = _given(name=file.filename, url=file.url, size=file.size, hashes=hashes)
    return _given(
        name=pick.release.package_name,
        version=version and str(version),
        sdist=download if pick.needs_build else None,
        wheels=None if pick.needs_build else [download],
    )


def _given(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
