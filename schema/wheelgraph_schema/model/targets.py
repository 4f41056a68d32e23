"""A machine to install on. Every question of fit is answered here."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain, product
from typing import TYPE_CHECKING

from packaging.tags import compatible_tags, cpython_tags

from wheelgraph_schema.model.enums import PYPI, WHEEL, FileKind
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.files import build_tag
from wheelgraph_schema.model.platforms import Platform, read_platform
from wheelgraph_schema.model.presets import PRESETS, TargetPreset
from wheelgraph_schema.model.versions import read_specifier, satisfies

if TYPE_CHECKING:
    from wheelgraph_schema.types.file import File

_EXAMPLE = (
    ' For example {python: "3.12", platform: "manylinux_2_36_x86_64"} '
    "or {preset: RPI_BOOKWORM_ARMV7}."
)

_PYTHON = re.compile(r"(2(?=\.7)|3)\.([1-3]?[0-9])(?:\.([0-9]{1,2}))?(t?)")


class Target:
    """A Python and a platform, with the wheel tags and marker values that follow from them."""

    def __init__(
        self, python: tuple[int, int, int], abi: str, platform: Platform, *, uses_piwheels: bool
    ) -> None:
        major, minor, _ = python
        self.python_version = ".".join(map(str, python))
        self.uses_piwheels = uses_piwheels
        self.label = f"Python {self.python_version}{'t' * abi.endswith('t')} on {platform.name}"
        # The kernel's release and version are left out, so markers that read them are unknown.
        self.environment = {
            "python_version": f"{major}.{minor}",
            "python_full_version": self.python_version,
            "implementation_name": "cpython",
            "implementation_version": self.python_version if major > 2 else "0",
            "platform_python_implementation": "CPython",
            **platform.markers,
        }
        tags = chain(
            cpython_tags((major, minor), [abi], platform.tags),
            compatible_tags((major, minor), f"cp{major}{minor}", platform.tags),
        )
        ordered = dict.fromkeys((tag.interpreter, tag.abi, tag.platform) for tag in tags)
        self.tag_ranks = {tag: rank for rank, tag in enumerate(ordered)}
        self.accepts_python = lru_cache(maxsize=256)(self._accepts_python)
        self._rank = lru_cache(maxsize=1024)(self._best_rank)

    def _accepts_python(self, requires_python: str | None) -> bool:
        return satisfies(self.python_version, read_specifier(requires_python))

    def _best_rank(self, *tags: tuple[str, ...]) -> int | None:
        lowered = ({tag.lower() for tag in part} for part in tags)
        ranks = (self.tag_ranks.get((python, abi, os)) for python, abi, os in product(*lowered))
        return min((rank for rank in ranks if rank is not None), default=None)

    def fits_wheel(self, file: "File") -> bool:
        rank = self._rank(file.python_tags, file.abi_tags, file.platform_tags)
        return rank is not None and self.accepts_python(file.requires_python)

    def can_use(self, file: "File") -> bool:
        if file.kind is FileKind.SDIST:
            return self.accepts_python(file.requires_python)
        return self.fits_wheel(file)

    def best_file(self, files: "Iterable[File]") -> "File | None":
        """The best wheel, else a source archive; a yanked file only when nothing else fits."""
        return max(filter(self.can_use, files), key=self._preference, default=None)

    def _preference(self, file: "File") -> tuple[object, ...]:
        return (
            not file.is_yanked,
            file.kind is WHEEL,
            -(self._rank(file.python_tags, file.abi_tags, file.platform_tags) or 0),
            build_tag(file.filename, file.kind),
            file.source is PYPI,
            file.filename.endswith(".tar.gz"),
        )


def parse_target(
    preset: TargetPreset | None, python: str | None, platform: str | None, argument: str = "target"
) -> Target:
    if preset is not None:
        python = PRESETS[preset].python if python is None else python
        platform = PRESETS[preset].platform if platform is None else platform
    if python is None or platform is None:
        raise BadInputError(argument, "give a preset, or both python and platform.", _EXAMPLE)
    return _target(python, platform, preset is not None, argument)


@lru_cache(maxsize=32)
def _target(python: str, platform_tag: str, is_pi: bool, argument: str) -> Target:
    match = _PYTHON.fullmatch(python.strip().lower())
    if match is None or (match[4] and int(match[2]) < 13):
        raise BadInputError(
            argument,
            f"{quoted(python)} is not a CPython version such as 3.11, 3.11.2 or, from 3.13 on, "
            "3.13t.",
            _EXAMPLE,
        )
    platform = read_platform(re.sub(r"[-.]", "_", platform_tag.strip().lower()))
    if platform is None:
        raise BadInputError(
            argument,
            f"{quoted(platform_tag)} is not a platform tag such as manylinux_2_36_armv7l, "
            "musllinux_1_2_x86_64, macosx_14_0_arm64 or win_amd64.",
            _EXAMPLE,
        )
    version = (int(match[1]), int(match[2]), int(match[3] or 0))
    flags = match[4] if version >= (3, 8) else "m"
    if version < (3, 3) and platform.markers["sys_platform"] == "linux":
        flags = "mu"
    abi = f"cp{version[0]}{version[1]}{flags}"
    return Target(version, abi, platform, uses_piwheels=is_pi or platform.is_arm32)
