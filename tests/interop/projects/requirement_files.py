"""Generated requirements files with includes, constraints and options, for the gateway and for pip.

`python -m tests.interop.projects.requirement_files 200` compares that many and prints a tally.
"""

import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from tests.interop.install.installers import installable, pip_report
from tests.interop.projects.locked_projects import run_json
from tests.support.indexes import Piwheels, PyPI, metadata_text, release, sdist, wheel

VERSIONS = ["1.0", "1.1", "2.0rc1", "2.0", "2.1", "3.0b1"]
MARKERS = [
    "sys_platform == 'win32'",
    "python_version >= '3.9'",
    "os_name == 'posix'",
    "extra == 'x'",
]
FILES = ["requirements.txt", "sub/base.txt", "sub/deep/with space.txt", "pins.txt", "sub/pins.txt"]
VARIABLES = {"OLD_VERSION": "1.1"}


def publish(pypi, draw, names):
    for position, name in enumerate(names):
        releases = {}
        for version in VERSIONS:
            later = names[position + 1 :]
            needs = [
                each + draw.choice(["", "", "", ">=1.1", "<2.1"])
                for each in draw.sample(later, min(len(later), draw.randint(0, 2)))
            ]
            # pip takes a source archive's dependencies from this file, and so builds nothing.
            source = sdist(metadata=metadata_text(name, version, *needs).replace("2.1", "2.2", 1))
            built = wheel(**installable(name, version, *needs))
            files = draw.choice([[built, source], [built, source], [built], [source]])
            releases[version] = release(*files, requires_dist=needs)
        pypi.publish(name, releases)


def generate(draw, names):
    """The text of each file. The first includes the others, some of them twice."""

    def requirement():
        ranges = ["", "", "<2.1", ">=1.1", "!=2.1", "<=2.0", "==${OLD_VERSION}", ">=1.0rc1"]
        marker = f" ; {draw.choice(MARKERS)}" * (draw.random() < 0.2)
        beside = f" {option()}" * (draw.random() < 0.1)
        return draw.choice(names) + draw.choice(ranges) + marker + beside

    def option():
        if draw.random() < 0.3:
            return draw.choice(["--pre", "--prefer-binary", "--trusted-host=127.0.0.1"])
        flag = draw.choice(["--only-binary", "--no-binary", "--all-releases", "--only-final"])
        listed = draw.sample([*names, ":all:", ":all:", ":none:"], draw.randint(1, 2))
        return flag + draw.choice("= ") + ",".join(listed)

    lines = {}
    for path in FILES:
        lines[path] = [requirement() for _ in range(draw.randint(0, 2))]
        lines[path] += [option() for _ in range(draw.choice([0, 0, 1]))]
    lines[FILES[0]].append(names[0])
    for position, path in enumerate(FILES[1:], 1):
        for parent in draw.choices(FILES[:position], k=draw.choice([1, 1, 2])):
            flags = ["-c ", "--constraint="] if "pins" in path else ["-r ", "-r", "--requirement "]
            relative = os.path.relpath(path, Path(parent).parent)
            lines[parent].append(f'{draw.choice(flags)}"{relative}"')
    return {path: "\n".join(draw.sample(each, len(each))) + "\n" for path, each in lines.items()}


def files_of_pip(pypi, path):
    report = pip_report(pypi.url, "-r", path)
    return report and sorted(i["download_info"]["url"].rpartition("/")[2] for i in report.values())


def compare(pypi, folder, seed, source_flags):
    """Says how the two agree on one set of files. It fails if they do not."""
    draw = random.Random(seed)
    names = [f"r{seed}-{letter}" for letter in "abcdef"]
    publish(pypi, draw, names)
    for path, text in generate(draw, names).items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    root = folder / FILES[0]
    with patch.dict(os.environ, VARIABLES):
        expected = files_of_pip(pypi, root)
        status, plan = run_json("resolve", root, *source_flags)
        audit_status, audit = run_json("audit", root, "--transitive", *source_flags)
    if expected is None:
        assert (status, audit_status) == (1, 2), (seed, plan)
        return "no solution for either"
    picks = sorted(entry["file"]["filename"] for entry in plan["entries"])
    assert (picks, plan["isComplete"]) == (expected, True), (seed, picks, expected, plan["notes"])
    checked = sorted((entry["name"], entry["release"]["version"]) for entry in audit["entries"])
    assert checked == [tuple(entry["release"].values()) for entry in plan["entries"]], seed
    assert audit_status == 0, (seed, audit["skipped"])
    return "the same files"


if __name__ == "__main__":
    with PyPI() as index, Piwheels() as builds, tempfile.TemporaryDirectory() as scratch:
        sources = ["--pypi-url", index.url, "--piwheels-url", builds.url]
        seeds = range(int(sys.argv[1]))
        print(Counter(compare(index, Path(scratch, str(n)), n, sources) for n in seeds))
