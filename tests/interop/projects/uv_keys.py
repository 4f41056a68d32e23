"""The samples of uv's settings, and a search for the keys that the real uv has and they lack.

uv's wheel has no schema. For some tables uv lists the valid keys when it meets another. In the
rest it passes over an unknown key but refuses a known one with a wrong value, so those are given
every name that the program's own text suggests.
"""

import re
import tomllib
from collections import defaultdict
from pathlib import Path
from string import Template

import tomli_w
from uv import find_uv_bin

SAMPLES = re.findall(
    r"(?m)^\w.*(?:\n .*)*", Path(__file__).with_name("uv_settings.txt").read_text()
)

_OF_NAMES = {
    *("sources", "dependency-groups", "exclude-newer-package", "prerelease-package"),
    *("extra-build-dependencies", "extra-build-variables"),
    *("config-settings", "config-settings-package"),
}
"""The tables whose keys are the user's own names."""
_NOT_SEARCHED = (
    "override-dependencies",
    "exclude-dependencies",
    "config-settings",
    "extra-build-v",
)
"""uv does not say which key it refuses in the first two, and the others take any."""


def _tables(value, path=()):
    """Each table in a value with its path, in which a name of the user's is `*`."""
    if isinstance(value, list):
        for item in value:
            yield from _tables(item, path)
    elif isinstance(value, dict):
        has_names = bool(path) and path[-1] in _OF_NAMES
        if not has_names and not any(step.startswith(_NOT_SEARCHED) for step in path):
            yield path, value
        for key, item in value.items():
            yield from _tables(item, (*path, "*" if has_names else key))


def _possible_keys(known):
    """The program's words, and each phrase of them that stands near a known key."""
    program = Path(find_uv_bin()).read_bytes()
    text = b" ".join(re.findall(rb"[ -~]{12,}", program)).decode()
    words = set(re.findall(r"(?<=[ `-])[a-z]{2,20}(?=[ `.,-])", text.lower()))
    # Its strings lie end to end, so any part of a run of letters may be one.
    runs = set(re.findall(r"[a-z0-9-]{12,}", text))
    near = [run for run in runs if any(key in run for key in known if "-" in key)]
    parts = {run[i : i + n] for run in near for i in range(len(run)) for n in range(3, 33)}
    return words | {part for part in parts if words.issuperset(part.split("-"))}


def keys_without_sample(uv, samples):
    """The keys that uv has in the samples' tables, and that no sample sets, with dots."""
    sampled, examples = defaultdict(set), {}
    for sample in samples:
        text = Template(sample).substitute(defaultdict(lambda: uv.index, days=1))
        for path, table in _tables(tomllib.loads(text)):
            sampled[path].update(table)
            examples.setdefault(path, text)
    possible = _possible_keys(set().union(*sampled.values()))

    def complaints(path, keys):
        settings = tomllib.loads(examples[path])
        next(t for p, t in _tables(settings) if p == path).update(dict.fromkeys(keys, 0.5))
        (uv.folder / "pyproject.toml").write_text(tomli_w.dumps({"tool": {"uv": settings}}))
        return uv.attempt(find_uv_bin(), "lock", "--offline").stderr

    def keys_of(path):
        if listed := re.search(r"unknown field `\?`, expected (.*)", complaints(path, ["?"])):
            return set(re.findall(r"`(.+?)`", listed[1]))
        keys = set(sampled[path])
        while refused := re.findall(r"\| (\S+) = 0\.5\n", complaints(path, possible - keys)):
            keys.update(refused)
        return keys

    return {".".join([*path, key]) for path in sampled for key in keys_of(path) - sampled[path]}
