"""The options that pip takes in a requirements file, and what they add up to."""

import re
from dataclasses import dataclass, field

from packaging.utils import canonicalize_name

from wheelgraph_schema.model.times import Timestamp, read_timestamp

INDEX_OPTIONS = ("--index-url", "--pypi-url", "--extra-index-url")
PER_PACKAGE_OPTIONS = ("--no-binary", "--only-binary", "--all-releases", "--only-final")

_WITH_A_VALUE = {
    *INDEX_OPTIONS,
    *PER_PACKAGE_OPTIONS,
    *("--requirement", "--constraint", "--editable", "--find-links", "--hash"),
    # These bear on how a file is fetched or built, and not on which one is taken.
    *("--trusted-host", "--use-feature", "--config-settings"),
    *("--global-option", "--install-option"),
}
_SWITCHES = {"--no-index", "--pre", "--prefer-binary", "--require-hashes", "--no-require-hashes"}
_SHORT = {
    "-i": "--index-url",
    "-f": "--find-links",
    "-r": "--requirement",
    "-c": "--constraint",
    "-e": "--editable",
    "-C": "--config-settings",
}
# Not `shlex`, whose time grows with the square of a word's length, and which drops backslashes.
_WORD = re.compile(r"""(?:[^\s"']++|"[^"]*+"|'[^']*+'|\S)++""")
_QUOTED = re.compile(r""""([^"]*+)"|'([^']*+)'""")
_ALL = ":all:"


def parse_options(text: str) -> list[tuple[str, str]] | None:
    """Each option's long name and its value, or None if the text has anything else."""
    values = []
    words = (_QUOTED.sub(r"\1\2", word[0]) for word in _WORD.finditer(text))
    for word in words:
        if word.startswith("--"):
            given, _, value = word.partition("=")
            name = _long_name(given)
        else:
            name, value = _SHORT.get(word[:2]), word[2:]
        if name in _WITH_A_VALUE:
            value = value or next(words, "")
        if name is None or bool(value) != (name in _WITH_A_VALUE):
            return None
        values.append((name, value))
    return values


def _long_name(given: str) -> str | None:
    """The option that this names. pip takes any abbreviation that fits only one."""
    if given in _WITH_A_VALUE or given in _SWITCHES:
        return given
    names = [name for name in (*_WITH_A_VALUE, *_SWITCHES) if name.startswith(given)]
    return names[0] if len(names) == 1 else None


class PerPackage:
    """A yes or a no for some packages, from two opposite options that each take a list of them."""

    def __init__(self) -> None:
        self._names: dict[bool, set[str]] = {True: set(), False: set()}

    def update(self, answer: bool, listed: str) -> None:
        same, opposite = self._names[answer], self._names[not answer]
        for name in listed.split(","):
            if name == ":none:":
                same.clear()
                continue
            if name == _ALL:
                opposite.clear()
            opposite.discard(name := canonicalize_name(name))
            same.add(name)

    def add_all(self) -> None:
        self._names[True].add(_ALL)

    def get(self, name: str) -> bool | None:
        for key in (name, _ALL):
            for answer, names in self._names.items():
                if key in names:
                    return answer
        return None


@dataclass
class InstallerOptions:
    """The options that decide among the files of an index."""

    wheels: PerPackage = field(default_factory=PerPackage)
    """True for only wheels, and False for none."""
    prereleases: PerPackage = field(default_factory=PerPackage)
    prefers_wheels: bool = False
    prefers_finals: bool = False
    """Whether a final release wins even where a range names a prerelease."""
    requires_hashes: bool | None = None
    """None leaves it to whether any requirement has a hash."""
    index_url: str | None = None
    """The default index. With None, the gateway's sources stand for the machine's own."""
    extra_index_urls: dict[str, None] = field(default_factory=dict)
    prefers_extra_indexes: bool = False
    """Whether an extra index that has a package hides the default index's, as in uv."""
    cutoffs: dict[str, Timestamp | None] = field(default_factory=dict)
    """The time after which a package's files are ignored, by its name or `:all:`."""

    def cutoff_for(self, name: str) -> Timestamp | None:
        return self.cutoffs.get(name, self.cutoffs.get(_ALL))

    def apply(self, name: str, value: str) -> None:
        match name:
            case "--index-url" | "--pypi-url":
                self.index_url = value
            case "--extra-index-url":
                self.extra_index_urls[value] = None
            # The next three stand for how uv works. No requirements file can have them.
            case "--prefer-final":
                self.prefers_finals = True
            case "--first-index":
                self.prefers_extra_indexes = True
            case "--exclude-newer":
                package, _, time = value.rpartition(" ")
                self.cutoffs[canonicalize_name(package)] = read_timestamp(time)
            case "--only-binary" | "--no-binary":
                self.wheels.update(name == "--only-binary", value)
            case "--all-releases" | "--only-final":
                self.prereleases.update(name == "--all-releases", value)
            case "--pre":
                # Unlike --all-releases :all:, it keeps the exceptions that came before.
                self.prereleases.add_all()
            case "--prefer-binary":
                self.prefers_wheels = True
            case "--require-hashes" | "--no-require-hashes":
                self.requires_hashes = name == "--require-hashes"
