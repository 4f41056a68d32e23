"""A machine to install on. Every question of fit is answered here."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain

from packaging.tags import compatible_tags, cpython_tags

from wheelgraph_schema.model.enums import PYPI, WHEEL, FileKind
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.files import D, Distribution, build_tag, is_named_for
from wheelgraph_schema.model.memo import memoize
from wheelgraph_schema.model.plain_text import is_plain_filename
from wheelgraph_schema.model.platforms import Platform, read_platform
from wheelgraph_schema.model.presets import PRESETS, TargetPreset, builder_abi_of
from wheelgraph_schema.model.pythons import Python, read_python
from wheelgraph_schema.model.versions import read_specifier, satisfies

_EXAMPLE = (
    ' For example {python: "3.12", platform: "manylinux_2_36_x86_64"} '
    "or {preset: RPI_BOOKWORM_ARMV7}."
)

_MAX_PART_LENGTH = 256

_Tags = tuple[Sequence[str], Sequence[str], Sequence[str]]
"""A wheel's Python, ABI and platform tags."""


class _TagOrder:
    """The tags that a target accepts, in pip's order.

    That order has every platform under each pair of Python and ABI, and then the pure wheels. Only
    the factors are kept, since their product can be 80,000 tags.
    """

    def __init__(self, python: tuple[int, int], abi: str, platforms: Sequence[str]) -> None:
        tags = chain(
            cpython_tags(python, [abi], ["native"]),
            compatible_tags(python, "cp{}{}".format(*python), ["native"]),
        )
        self._groups = list(dict.fromkeys((t.interpreter, t.abi, t.platform) for t in tags))
        self._platforms = {tag: rank for rank, tag in enumerate(dict.fromkeys(platforms))}

    def __iter__(self) -> Iterator[tuple[str, str, str]]:
        for python, abi, kind in self._groups:
            yield from ((python, abi, os) for os in (["any"] if kind == "any" else self._platforms))

    def best_rank(self, tags: _Tags) -> int | None:
        pythons, abis, platforms = ({tag.lower() for tag in part} for part in tags)
        native = min(
            map(self._platforms.__getitem__, platforms & self._platforms.keys()), default=None
        )
        within = {"native": native, "any": 0 if "any" in platforms else None}
        for group, (python, abi, kind) in enumerate(self._groups):
            if python in pythons and abi in abis and (rank := within[kind]) is not None:
                return group * len(self._platforms) + rank
        return None


def _size_of_tags(tags: _Tags) -> int:
    return 300 + sum(80 + 4 * len(tag) for part in tags for tag in part)


def _accepts(python_version: str, requires_python: str | None) -> bool:
    return satisfies(python_version, read_specifier(requires_python))


class Target:
    """A Python and a platform, with the wheel tags and marker values that follow from them."""

    def __init__(self, python: Python, platform: Platform, preset: TargetPreset | None) -> None:
        major, minor, patch, _ = self.python = python
        abi = python.abi(has_wide_unicode=platform.markers["sys_platform"] == "linux")
        self.platform, self._preset = platform, preset
        self.python_version = f"{major}.{minor}.{patch or 0}"
        self.uses_piwheels = preset is not None or platform.is_arm32
        self.builder_abi = abi if preset is None else builder_abi_of(preset)
        """That of the piwheels builders that run the same release of Raspberry Pi OS."""
        self.label = f"Python {self.python_version}{'t' * abi.endswith('t')} on {platform.name}"
        # A tag says little or nothing of the kernel, so most markers that read it are unknown.
        self.environment = {
            "python_version": f"{major}.{minor}",
            "python_full_version": self.python_version,
            "implementation_name": "cpython",
            "implementation_version": self.python_version if major > 2 else "0",
            "platform_python_implementation": "CPython",
            **platform.markers,
        }
        self.tag_ranks = _TagOrder((major, minor), abi, platform.tags)
        self._ranks = memoize(self.tag_ranks.best_rank, kib=160, size_of=_size_of_tags)
        self.accepts_python: Callable[[str | None], bool] = memoize(
            partial(_accepts, self.python_version),
            kib=24,
            size_of=lambda text: 120 + 4 * len(text or ""),
        ).__getitem__

    def __reduce__(self) -> tuple[object, ...]:
        # For child processes, which cannot be sent what it has memoized.
        return Target, (self.python, self.platform, self._preset)

    def patch_hint(self, requires_python: str | None) -> str:
        """Advice for when only a later patch version would do, and none was named. Else empty."""
        if self.python.patch is not None or self.accepts_python(requires_python):
            return ""
        series = self.environment["python_version"]
        clauses = read_specifier(requires_python) or ()
        named = [each.version for each in clauses if each.version.startswith(f"{series}.")]
        fitting = (each for each in (*named, f"{series}.99") if _accepts(each, requires_python))
        if (example := next(fitting, None)) is None:
            return ""
        such_as = f", such as {example}" if example in named else ""
        return f"Python {series} means {series}.0, so name the patch version{such_as}"

    def fits_wheel(self, file: Distribution) -> bool:
        rank = self._ranks[file.python_tags, file.abi_tags, file.platform_tags]
        return rank is not None and self.accepts_python(file.requires_python) and is_named_for(file)

    def accepts_tags(self, file: Distribution) -> bool:
        return self._ranks[file.python_tags, file.abi_tags, file.platform_tags] is not None

    def accepts_interpreter(self, file: Distribution) -> bool:
        """Whether a wheel's tags would fit if it had been built for this platform."""
        return self._ranks[file.python_tags, file.abi_tags, (self.platform.tags[0],)] is not None

    def accepts_platform(self, file: Distribution) -> bool:
        """Whether a wheel's tags would fit if it had been built for this Python."""
        return self._ranks[(f"py{self.python.major}",), ("none",), file.platform_tags] is not None

    def can_use(self, file: Distribution) -> bool:
        if file.kind is FileKind.SDIST:
            return self.accepts_python(file.requires_python) and is_named_for(file)
        return self.fits_wheel(file)

    def best_file(self, files: Iterable[D]) -> D | None:
        """The best wheel, else a source archive; a yanked file only when nothing else fits."""
        usable = (file for file in files if self.can_use(file) and is_plain_filename(file.filename))
        return max(usable, key=self._preference, default=None)

    def _preference(self, file: Distribution) -> tuple[object, ...]:
        return (
            not file.is_yanked,
            file.kind is WHEEL,
            -(self._ranks[file.python_tags, file.abi_tags, file.platform_tags] or 0),
            build_tag(file.filename, file.kind),
            file.source is PYPI,
            file.filename.endswith(".tar.gz"),
        )


def runs_on(python: Python, file: Distribution) -> bool:
    """Whether a wheel's tags accept this Python on one of the platforms that they name."""
    tags = file.python_tags, file.abi_tags, ("any" if "any" in file.platform_tags else "native",)
    return any(order.best_rank(tags) is not None for order in _orders_on_any_platform(python))


@lru_cache(maxsize=16)
def _orders_on_any_platform(python: Python) -> list[_TagOrder]:
    abis = {python.abi(), python.abi(has_wide_unicode=True)}
    return [_TagOrder((python.major, python.minor), abi, ["native"]) for abi in abis]


def parse_target(
    preset: TargetPreset | None, python: str | None, platform: str | None, argument: str = "target"
) -> Target:
    if preset is not None:
        python = PRESETS[preset].python if python is None else python
        platform = PRESETS[preset].platform if platform is None else platform
    if python is None or platform is None:
        raise BadInputError(argument, "give a preset, or both python and platform.", _EXAMPLE)
    try:
        return _target(python, platform, preset)
    except ValueError as error:
        raise BadInputError(argument, str(error), _EXAMPLE) from None


def _normalized(part: str) -> str:
    return part.strip().lower() if len(part) <= _MAX_PART_LENGTH else ""


@lru_cache(maxsize=16)
def _target(python: str, platform_tag: str, preset: TargetPreset | None) -> Target:
    version = read_python(python)
    tag = re.sub(r"[-.]", "_", _normalized(platform_tag))
    # Every release of Raspberry Pi OS ships a pip from before 26.3.
    platform = read_platform(tag, prefers_portable=preset is not None)
    if platform is None:
        raise ValueError(
            f"{quoted(platform_tag)} is not a platform tag such as manylinux_2_36_armv7l, "
            "musllinux_1_2_x86_64, macosx_14_0_arm64 or win_amd64."
        )
    return Target(version, platform, preset)
