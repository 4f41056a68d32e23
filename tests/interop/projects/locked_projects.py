"""Generated projects, locked by the real tools. Each plan is compared with the tool's export.

`python -m tests.interop.projects.locked_projects 10` compares that many for each tool.
"""

import io
import json
import random
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.interop.install.installers import installable
from tests.interop.projects.tools import Pdm, Pipenv, Poetry, Uv
from tests.support.indexes import Piwheels, PyPI, release, wheel
from wheelgraph.cli import main

TOOLS = [Uv, Poetry, Pdm, Pipenv]
VERSIONS = ["1.0", "2.0", "3.0"]
MARKERS = [
    "sys_platform == 'win32'",
    "sys_platform == 'linux'",
    "os_name != 'nt'",
    "platform_machine == 'armv7l'",
    "python_version < '3.12'",
    "platform_system == 'Linux' and python_version >= '3.12'",
    "sys_platform == 'darwin'",
]
MIXED_MARKER = "python_version >= '3.13' or platform_machine == 'armv7l'"
CHOICES = [([], None), ([], []), (["fast"], ["docs"]), (["fast", "plots"], ["dev", "docs"])]
"""Extras and groups. None leaves the groups to the default."""


def _machine(flags, python, os_name, sys_platform, system, processor):
    return flags.split(), {
        "python_version": python.rpartition(".")[0],
        "python_full_version": python,
        "os_name": os_name,
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": processor,
    }


# Their variables are spelled out here, so that the exports are read without the gateway's code.
MACHINES = [
    _machine(
        "--python 3.12.4 --platform manylinux_2_36_x86_64",
        *("3.12.4", "posix", "linux", "Linux", "x86_64"),
    ),
    _machine("--python 3.13.1 --platform win_amd64", "3.13.1", "nt", "win32", "Windows", "AMD64"),
    _machine("--target rpi-bookworm-armv7", "3.11.2", "posix", "linux", "Linux", "armv7l"),
]


class Project(NamedTuple):
    main: list[str]
    extras: dict[str, list[str]]
    groups: dict[str, list[str]]


def publish(pypi, name, needs_by_version):
    releases = {
        version: release(wheel(**installable(name, version, *needs, provides_extra="more")))
        for version, needs in needs_by_version.items()
    }
    pypi.publish(name, releases)


def generate(pypi, seed, tool):
    """Publishes some packages, and gives a project that needs them. Version 2.0 always fits."""
    draw = random.Random(seed)
    names = [f"s{seed}-{letter}" for letter in "abcdefghijklmnop"]
    known_markers = [*MARKERS, MIXED_MARKER] if tool.can_mix_markers else MARKERS

    def requirement(name, *markers):
        markers += (draw.choice(known_markers),) * (draw.random() < 0.5)
        text = name + "[more]" * (draw.random() < 0.3) + draw.choice(["", "", "<3", ">=2", "!=3.0"])
        return f"{text}; {' and '.join(f'({m})' for m in markers)}" if markers else text

    for position, name in enumerate(names):
        later = names[max(position + 1, 6) :]
        needs = {}
        for version in VERSIONS:
            picked = draw.sample(later, min(len(later), draw.randint(1, 3)))
            needs[version] = [
                requirement(each, *["extra == 'more'"] * (draw.random() < 0.3)) for each in picked
            ]
        publish(pypi, name, needs)
    roots = [requirement(name) for name in names[1:6]]
    project = Project(
        [names[0], roots[0]],
        {"fast": [roots[1]], "plots": [roots[2]]},
        {"dev": [roots[3], requirement(names[8])], "docs": [roots[4], requirement(names[0])]},
    )
    if tool.can_fork:
        publish(pypi, name := f"s{seed}-fork", {"1.0": [names[10]], "2.0": [names[11]]})
        project.main.extend(
            [f"{name}<2; python_version < '3.12'", f"{name}>=2; python_version >= '3.12'"]
        )
    return project


def exported_for(text, environment):
    """The versions that an exported requirements file installs on a machine."""
    lines = [line.partition(" #")[0].strip() for line in text.splitlines()]
    pins = [Requirement(line) for line in lines if line and not line.startswith(("#", "-"))]
    applying = [pin for pin in pins if pin.marker is None or pin.marker.evaluate(environment)]
    # Pipenv leaves a range for what only another machine needs. Its last category wins.
    versions = {canonicalize_name(p.name): max(p.specifier.filter(VERSIONS)) for p in applying}
    return sorted(versions.items())


def run_command(*arguments):
    """A command's exit status, its JSON if it wrote any, and its messages."""
    out, err = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([*map(str, arguments), "--format", "json", "--cache-dir", "off"])
    return status, json.loads(out.buffer.getvalue() or "null"), err.getvalue()


def run_json(*arguments):
    """A command's exit status and JSON."""
    status, result, messages = run_command(*arguments)
    assert result, messages
    return status, result


def assert_same(path, exported, extras, groups, source_flags):
    """Compares the plan and the audit for each machine with an export. Gives the plans' picks."""
    chosen = [f"--extra={name}" for name in extras]
    chosen += ["--no-groups"] if groups == [] else [f"--group={name}" for name in groups or ()]
    found = []
    for flags, environment in MACHINES:
        expected = exported_for(exported, environment)
        status, plan = run_json("resolve", path, *flags, *chosen, *source_flags)
        picks = [(e["release"]["packageName"], e["release"]["version"]) for e in plan["entries"]]
        assert (status, picks) == (0, expected), (flags, chosen, plan)
        assert plan["isComplete"] or "Two categories differ" in plan["notes"][0], plan["notes"]
        status, audit = run_json("audit", path, *flags, *chosen, *source_flags)
        checked = sorted((entry["name"], entry["release"]["version"]) for entry in audit["entries"])
        assert status == 0, audit
        # An audit takes each version that two of Pipenv's categories have of one package, and
        # all extras and groups unless some are chosen.
        assert set(checked) >= set(expected), (flags, chosen, checked)
        assert not chosen or dict(checked).keys() == dict(expected).keys()
        found.append(tuple(picks))
    return found


def compare(tool, pypi, seed, source_flags):
    """Locks one project, and gives the picks of each plan that was compared."""
    tool.lock(generate(pypi, seed, tool))
    found = []
    for extras, groups in CHOICES:
        extras = extras if tool.has_extras else []
        found += assert_same(tool.folder, tool.export(extras, groups), extras, groups, source_flags)
    return found


if __name__ == "__main__":
    with PyPI() as index, Piwheels() as builds, tempfile.TemporaryDirectory() as scratch:
        sources = ["--pypi-url", index.url, "--piwheels-url", builds.url]
        for kind in TOOLS:
            plans = []
            for number in range(int(sys.argv[1])):
                folder = Path(scratch, f"{kind.__name__}-{number}")
                plans += compare(kind(folder, index.url), index, number, sources)
            print(
                f"{kind.__name__}: {len(plans)} plans agree, {len(set(plans))} of them distinct",
                flush=True,
            )
