"""Projects that the real tools lock, and that are then edited. An audit must not pass one from
which its tool would now install something other than what the audit checked.

`python -m tests.interop.projects.edited_projects 3` tries that many seeds, makes every edit, and
asks the tool about each. Names of setups may follow the number.
"""

import random
import re
import shutil
import sys
import tempfile
import venv
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from uv import find_uv_bin

from tests.interop.install.installers import THIS_MACHINE, installable
from tests.interop.projects import edits
from tests.interop.projects.locked_projects import run_command
from tests.interop.projects.tools import Tool
from tests.support.indexes import PyPI, release, wheel

YEARS = {"1.0": 2020, "2.0": 2022, "3.0": 2024, "4.0rc1": 2025}
NAMES = ["lib", "indirect", "modern", "native", "late", "acme-lib"]
NAMES += ["for-extra", "for-dev", "for-docs", "for-member"]
ADVISORY = {"id": "GHSA-2222-3333-4444", "aliases": [], "fixed_in": [], "withdrawn": None}


class Setup(NamedTuple):
    files: list
    lock: str | None
    install: str
    edits: list
    harmless: list
    optional: Sequence = ()
    """More edits, of which a test draws some."""
    start: str = "."
    """The folder in which the audit and the tool are run."""


_SYNC = "uv sync --active --no-install-workspace"
_SYNC_ALL = f"{_SYNC} --all-packages --all-extras --all-groups --no-extra unused"
_POETRY = "poetry lock", "poetry install --all-extras --all-groups"
_PDM = "pdm lock -G :all", "pdm install -G :all"
SETUPS = {
    "uv": Setup(
        edits.UV_WORKSPACE,
        "uv lock",
        _SYNC_ALL,
        edits.UV_EDITS + edits.UV_MEMBER_EDITS + edits.UV_SETTINGS,
        edits.UV_HARMLESS,
        edits.UV_TOML,
    ),
    "uv-member": Setup(
        edits.UV_WORKSPACE,
        "uv lock",
        f"{_SYNC} --all-extras",
        edits.UV_MEMBER_EDITS,
        edits.UV_HARMLESS,
        start="members/one",
    ),
    "uv-unlocked": Setup(
        edits.UV, None, _SYNC, edits.UV_EDITS + edits.UV_SETTINGS, edits.UV_HARMLESS, edits.UV_TOML
    ),
    "uv-plain": Setup(edits.UV_PLAIN, "uv lock", _SYNC, edits.UV_PLAIN_EDITS, []),
    "uv-configured": Setup(
        edits.UV_CONFIGURED, "uv lock", _SYNC_ALL, edits.UV_CONFIGURED_EDITS, edits.UV_HARMLESS
    ),
    "poetry": Setup(edits.POETRY, *_POETRY, edits.POETRY_EDITS, edits.POETRY_HARMLESS),
    "poetry-tables": Setup(edits.POETRY_TABLES, *_POETRY, edits.POETRY_TABLE_EDITS, []),
    "pdm": Setup(edits.PDM, *_PDM, edits.PDM_EDITS, edits.PDM_HARMLESS),
    "pdm-inputs": Setup(edits.PDM_INPUTS, *_PDM, edits.PDM_INPUTS_EDITS, []),
    "pipenv": Setup(
        edits.PIPENV,
        "pipenv lock",
        "pipenv install --dev",
        edits.PIPENV_EDITS,
        edits.PIPENV_HARMLESS,
    ),
}


class Installation(NamedTuple):
    releases: frozenset | None
    """Each is a name, a version and an index. None if the tool refused."""
    messages: str


class Outcome(NamedTuple):
    edit: list
    is_drawn: bool
    """Whether the tool was to be asked, whatever the audit said."""
    status: int
    checked: frozenset
    installation: Installation | None
    """None if the tool was not asked."""

    @property
    def is_wrongly_clean(self):
        if self.status or not self.installation:
            return False
        if self.installation.releases is None:
            # With no source archives here, that setting leaves the same releases, but no file.
            return "no-binary" not in str(self.edit)
        return not self.installation.releases <= self.checked

    def __str__(self):
        said = f"{self.edit}\n  The audit exits with {self.status}."
        if not self.installation:
            return said
        releases, messages = self.installation
        if releases is None:
            return f"{said} The tool refuses: {messages[-400:]}"
        return f"{said} The tool installs, unchecked: {sorted(releases - self.checked)}"


def home_of(name):
    """The one index whose copies of a package have no advisory.

    An audit does not name the index that it asked, but one that passes can only have asked this.
    """
    return "corp" if name.startswith("acme-") else "pypi"


def publish(indexes, until):
    """Puts each package on each index. A wheel's module says which index it is from."""
    for label, index in indexes.items():

        def described(name, version, *needs, label=label):
            python = ">=3.11" if name == "modern" and version != "1.0" else ">=3"
            platform = THIS_MACHINE["platform"] if name == "native" and version != "1.0" else "any"
            built = installable(
                name, version, *needs, builder=label, provides_extra="more", requires_python=python
            )
            return release(
                wheel(f"py3-none-{platform}", **built),
                date=f"{YEARS[version]}-01-01T00:00:00Z",
                vulnerabilities=[] if label == home_of(name) else [ADVISORY],
                requires_python=python,
            )

        index.publish("app", {"1.0": described("app", "1.0", "indirect", "late; extra == 'more'")})
        for name in NAMES:
            index.publish(name, {v: described(name, v) for v in YEARS if YEARS[v] <= until})


class Trial:
    """One project, locked once, with three indexes of which the gateway knows two."""

    def __init__(self, setup, scratch, indexes, draw):
        self.setup, self.scratch = setup, scratch
        self.tool = Tool(scratch / "project", indexes["pypi"].url)
        self.names = {label: index.url for label, index in indexes.items()} | {
            "lib": draw.choice(["lib>=1", "lib", "Lib >=1.0, <9", "lib[more]!=1.5"]),
            "days": (datetime.now(UTC) - datetime(2021, 1, 1, tzinfo=UTC)).days,
        }
        # The user's own configuration puts the stand-in in PyPI's place.
        user = [
            edits.Add(".config/uv/uv.toml", 'index-url = "$pypi/simple/"'),
            edits.Add(".config/pdm/config.toml", 'pypi.url = "$pypi/simple/"'),
        ]
        edits.apply(user, self.tool.home, self.names)
        edits.apply(setup.files, self.tool.folder, self.names)
        (wheels := self.tool.folder / "wheels").mkdir()
        local = installable("lib", "9.0", builder="wheels")["content"]
        (wheels / "lib-9.0-py3-none-any.whl").write_bytes(local)
        if setup.lock:
            publish(indexes, until=2022)
            self.tool.run(*self._words(setup.lock))
            # PDM would install with the Python that it locked with.
            (self.tool.folder / ".pdm-python").unlink(missing_ok=True)
        # With newer releases, it shows whether a tool keeps to its lock.
        publish(indexes, until=2025)

    @staticmethod
    def _words(command):
        return [find_uv_bin() if word == "uv" else word for word in command.split()]

    def edited(self, edit):
        """A new folder with an edited copy of the project."""
        case = Path(tempfile.mkdtemp(dir=self.scratch))
        edits.apply(edit, shutil.copytree(self.tool.folder, case / "project"), self.names)
        return case

    def audit(self, case):
        status, audit, _ = run_command(
            *("audit", case / "project" / self.setup.start, "--pypi-url", self.names["pypi"]),
            *("--index", f"corp={self.names['corp']}", "--route", "acme-*=corp"),
            *("--piwheels-url", "off"),
        )
        entries = audit["entries"] if status == 0 else []
        return status, frozenset(
            (e["name"], e["release"]["version"], home_of(e["name"])) for e in entries
        )

    def install(self, case):
        venv.create(case / "venv", symlinks=True)
        done = self.tool.attempt(
            *self._words(self.setup.install),
            folder=case / "project" / self.setup.start,
            venv=case / "venv",
            XDG_CACHE_HOME=str(case / "cache"),  # PDM cannot share one with another run.
        )
        releases = set()
        for about in case.glob("venv/lib/*/site-packages/*.dist-info"):
            module, version = about.stem.split("-")
            origin = re.findall("'(.*)'", about.with_name(f"{module}.py").read_text())
            releases.add((module.replace("_", "-"), version, *origin))
        messages = done.stdout + done.stderr
        return Installation(None if done.returncode else frozenset(releases), messages)


def try_edits(setup, scratch, seed, *, is_thorough=False):
    """The outcomes with no edit, with the harmless edits, and with the others."""
    draw = random.Random(seed)
    optional = [*setup.optional]
    others = setup.edits + (optional if is_thorough else draw.sample(optional, len(optional) // 8))
    # Only an audit that passes can be wrong, so the slow tools are spared most of the others.
    asks_all = is_thorough or setup.install.startswith("uv")
    drawn = [[], *(setup.harmless + others if asks_all else [others[0], draw.choice(others)])]
    with ExitStack() as stack:
        indexes = {label: stack.enter_context(PyPI()) for label in ("pypi", "corp", "other")}
        trial = Trial(setup, scratch, indexes, draw)
        pool = stack.enter_context(ThreadPoolExecutor(2))
        started = []
        for edit in [[], *setup.harmless, *others]:
            status, checked = trial.audit(case := trial.edited(edit))
            asks = edit in drawn or (status == 0 and edit in others)
            job = pool.submit(trial.install, case) if asks else None
            started.append((edit, edit in drawn, status, checked, job))
        unedited, *rest = (Outcome(*each, job and job.result()) for *each, job in started)
    return unedited, rest[: len(setup.harmless)], rest[len(setup.harmless) :]


def changes(unedited, outcome):
    return outcome.installation.releases != unedited.installation.releases


def faults(unedited, harmless, others):
    """What is wrong, with the audit or with the edits themselves."""
    for outcome in (unedited, *harmless):
        if outcome.status:
            yield f"It should pass: {outcome}"
        if outcome.installation and changes(unedited, outcome):
            yield f"It is not harmless: {outcome}"
    for outcome in (unedited, *harmless, *others):
        if outcome.is_wrongly_clean:
            yield f"It should not pass: {outcome}"
        if outcome.installation and re.search(
            "TOML parse error|unknown setting", outcome.installation.messages
        ):
            yield f"uv does not accept it: {outcome.edit} {outcome.installation.messages}"


if __name__ == "__main__":
    status = 0
    for title in sys.argv[2:] or SETUPS:
        made, changing, needless = 0, 0, []
        for number in range(int(sys.argv[1])):
            with tempfile.TemporaryDirectory() as folder:
                found = try_edits(SETUPS[title], Path(folder), number, is_thorough=True)
            for fault in faults(*found):
                print(f"{title}, seed {number}. {fault}", flush=True)
                status = 1
            for each in found[1] + found[2]:
                made += 1
                changing += changes(found[0], each)
                needless += [each.edit] if each.status and not changes(found[0], each) else []
        print(
            f"{title}: {made} edits, of which {changing} change the install. "
            f"{len(needless)} others do not pass all the same.",
            *dict.fromkeys(f"\n  {edit}" for edit in needless),
            flush=True,
        )
    sys.exit(status)
