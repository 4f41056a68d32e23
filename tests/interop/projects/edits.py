"""A small project for each tool, and the edits that are made to it.

`$pypi`, `$corp` and `$other` stand for the indexes' addresses, `$lib` for a requirement on lib, and
`$days` for the days since 2021 began. edited_projects.py publishes the packages.
"""

import re
import tomllib
from functools import reduce
from string import Template
from typing import NamedTuple

import tomli_w

from tests.interop.projects.uv_keys import SAMPLES

PYPROJECT = "pyproject.toml"
MEMBER = "members/one/pyproject.toml"


def _merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return old + new if isinstance(old, list) and isinstance(new, list) else new


def _reversed(value):
    """The keys of each table in the opposite order. Lists keep theirs."""
    if isinstance(value, dict):
        return {key: _reversed(item) for key, item in reversed(value.items())}
    return value


class Add(NamedTuple):
    """Merges TOML into a file, which may be new. Lists grow, and other values are replaced."""

    path: str
    toml: str

    def __call__(self, text, fill):
        return tomli_w.dumps(_merged(tomllib.loads(text), tomllib.loads(fill(self.toml))))


class Replace(NamedTuple):
    path: str
    old: str
    new: str

    def __call__(self, text, fill):
        assert fill(self.old) in text, self
        return text.replace(fill(self.old), fill(self.new))


class Remove(NamedTuple):
    path: str
    key: str

    def __call__(self, text, _fill):
        *tables, last = self.key.split(".")
        del reduce(dict.get, tables, document := tomllib.loads(text))[last]
        return tomli_w.dumps(document)


class Reorder(NamedTuple):
    path: str

    def __call__(self, text, _fill):
        return tomli_w.dumps(_reversed(tomllib.loads(text)), indent=1)


def apply(edit, folder, names):
    """An edit is a list of the steps above."""
    for step in edit:
        (path := folder / step.path).parent.mkdir(parents=True, exist_ok=True)
        text = path.read_text() if path.exists() else ""
        path.write_text(step(text, lambda given: Template(given).substitute(names)))


def _each(path, table, lines):
    """An edit for each line, which adds that line to a table."""
    head = f"[{table}]\n" if table else ""
    return [[Add(path, head + line.strip())] for line in lines.strip().splitlines()]


def _harmless(path):
    return [
        [Replace(path, "\n[", "\n# A comment\n\n[")],
        [Replace(path, " = ", "="), Replace(path, '"', "'"), Replace(path, "\n", "\r\n")],
        [Reorder(path)],
    ]


# The standard tables

_PROJECT = """
[project]
name = "mine"
version = "0"
requires-python = ">=3.10"
dependencies = ["app", "$lib", "modern", "native", "acme-lib"]
optional-dependencies = {fast = ["for-extra"], unused = []}
[dependency-groups]
dev = ["for-dev"]
docs = ["for-docs"]
unused = []
"""
_REQUIREMENTS = [
    *_each(
        PYPROJECT,
        "project",
        """
        dependencies = ["late"]
        dependencies = ["indirect<2"]
        dependencies = ["late; os_name == 'posix'"]
        dependencies = ["indirect<2; os_name == 'nt'"]
        dependencies = ["late @ $other/files/late-1.0-py3-none-any.whl"]
        optional-dependencies.fast = ["late"]
        optional-dependencies.fast = ["indirect<2"]
        optional-dependencies.new = ["late"]
        requires-python = ">=3.11"
        requires-python = ">=3.99"
        """,
    ),
    *_each(
        PYPROJECT,
        "dependency-groups",
        """
        dev = ["late"]
        dev = ["app[more]"]
        dev = [{include-group = "docs"}]
        docs = ["indirect<2"]
        new = ["late"]
        """,
    ),
    *(
        [Replace(PYPROJECT, old, new)]
        for old, new in [
            ('"app"', '"app[more]"'),
            ('"$lib"', '"lib<2"'),
            ('"$lib"', '"lib>2"'),
            ('"$lib"', '"lib>=1.0rc1"'),
            ('"$lib"', '"lib @ $other/files/lib-2.0-py3-none-any.whl"'),
            ('"modern",', ""),
            ('"for-dev"', '"for-dev<2"'),
        ]
    ),
]
_CORP_MOVES = [Replace(PYPROJECT, "$corp", "$other")]
# It has no hash of the project, so a tool that turns to it locks again.
_PYLOCK = Add(
    "pylock.toml",
    """
    lock-version = "1.0"
    created-by = "another"
    extras = ["fast", "unused"]
    dependency-groups = ["default", "dev", "docs"]
    default-groups = ["default"]
    packages = []
    """,
)
_HARMLESS = [
    *_harmless(PYPROJECT),
    [Add(PYPROJECT, 'project = {description = "Mine", keywords = ["a"], urls.Home = "$other"}')],
    [Add(PYPROJECT, 'tool = {ruff.line-length = 100, mypy.strict = true, other.index = "$other"}')],
]

# uv

UV = [
    Add(PYPROJECT, _PROJECT),
    Add(PYPROJECT, 'tool.uv.index = [{name = "corp", url = "$corp/simple/", explicit = true}]'),
    Add(PYPROJECT, 'tool.uv.sources.acme-lib.index = "corp"'),
    # It is no part of the project until an edit makes it one.
    Add("apart/pyproject.toml", 'project = {name = "app", version = "9", dependencies = ["late"]}'),
]
UV_WORKSPACE = [
    *UV,
    Add(PYPROJECT, 'tool.uv.workspace.members = ["members/*"]'),
    Add(MEMBER, 'project = {name = "one", version = "0", dependencies = ["for-member"]}'),
]
UV_SETTINGS = [[Add(PYPROJECT, f"[tool.uv]\n{sample}")] for sample in SAMPLES]
_ONLY_IN_PYPROJECT = re.compile(
    r"(?m)^ *(conflicts|workspace|sources|managed|package|build-backend|(required-)?environments"
    r"|dev-dependencies|(default|dependency)-groups|minimum-libc-version)[ .]"
)
UV_TOML = [[Add("uv.toml", sample)] for sample in SAMPLES if not _ONLY_IN_PYPROJECT.search(sample)]
UV_EDITS = [
    *_REQUIREMENTS,
    _CORP_MOVES,
    [Replace(PYPROJECT, "explicit = true", "explicit = false")],
    [Replace(PYPROJECT, 'index = "corp"', 'index = "corp"\nmarker = "os_name == \'nt\'"')],
    [Remove(PYPROJECT, "tool.uv.sources")],
]
UV_MEMBER_EDITS = [
    *_each(
        MEMBER,
        "",
        """
        project.dependencies = ["late"]
        project.dependencies = ["app[more]"]
        project.dependencies = ["for-member<2"]
        project.optional-dependencies.new = ["late"]
        dependency-groups.dev = ["late"]
        tool.uv.dev-dependencies = ["late"]
        tool.uv.sources.for-member.index = "corp"
        tool.uv.index = [{url = "$other/simple/"}]
        tool.uv.resolution = "lowest"
        """,
    ),
    *_each(
        PYPROJECT,
        "",
        """
        project.dependencies = ["for-member<2"]
        tool.uv.constraint-dependencies = ["for-member<2"]
        tool.uv.sources.for-member.index = "corp"
        tool.uv.workspace.exclude = ["members/one"]
        tool.uv.workspace.members = ["apart"]
        """,
    ),
    [Add("uv.toml", 'resolution = "lowest"')],
    [Add("members/one/uv.toml", 'resolution = "lowest"')],
    [
        Add("members/two/pyproject.toml", 'project = {name = "two", version = "0"}'),
        Add("members/two/pyproject.toml", 'project.dependencies = ["for-member<2"]'),
    ],
]
# With no [tool.uv], the folder above has a say.
UV_PLAIN = [Add(PYPROJECT, _PROJECT), Replace(PYPROJECT, '"acme-lib",', "")]
UV_PLAIN_EDITS = [
    [Add("../uv.toml", 'resolution = "lowest"')],
    [Add("../pyproject.toml", 'tool.uv.resolution = "lowest"')],
    [Add("../pyproject.toml", 'tool.uv.workspace.members = ["project"]')],
]
_LOCKED_SETTINGS = [
    'resolution = "lowest-direct"',
    'exclude-newer = "2023-01-01T00:00:00Z"',
    'exclude-newer-package.late = "2021-01-01T00:00:00Z"',
    'constraint-dependencies = ["lib>=2"]',
    'override-dependencies = ["for-dev==2.0"]',
    'exclude-dependencies = ["for-docs"]',
    'dependency-metadata = [{name = "app", version = "1.0", requires-dist = ["late"]}]',
]
UV_CONFIGURED = [*UV, *(Add(PYPROJECT, f"tool.uv.{line}") for line in _LOCKED_SETTINGS)]
UV_CONFIGURED_EDITS = [
    *([Remove(PYPROJECT, "tool.uv." + re.split("[ .]", line)[0])] for line in _LOCKED_SETTINGS),
    [Replace(PYPROJECT, "2023-01-01", "2021-01-01")],
    [Replace(PYPROJECT, "lib>=2", "lib>=3")],
    [Replace(PYPROJECT, "for-dev==2.0", "for-dev==1.0")],
    [Add("uv.toml", "compile-bytecode = true")],  # It hides the settings in [tool.uv].
]
UV_HARMLESS = [
    *_HARMLESS,
    [Replace(PYPROJECT, '"app",', ""), Add(PYPROJECT, 'project.dependencies = ["App"]')],
]

# Poetry

_POETRY_SOURCES = """
[tool.poetry]
package-mode = false
source = [
  {name = "own", url = "$pypi/simple/"},
  {name = "corp", url = "$corp/simple/", priority = "explicit"},
]
dependencies.acme-lib.source = "corp"
"""
POETRY = [Add(PYPROJECT, _PROJECT), Add(PYPROJECT, _POETRY_SOURCES)]
POETRY_TABLES = [
    Add(PYPROJECT, _POETRY_SOURCES),
    Add(
        PYPROJECT,
        """
        [tool.poetry]
        extras.fast = ["for-extra"]
        group.dev.dependencies.for-dev = "*"
        [tool.poetry.dependencies]
        python = "^3.10"
        app = "*"
        lib = ">=1"
        acme-lib.version = "*"
        for-extra = {version = "*", optional = true}
        """,
    ),
]
POETRY_TABLE_EDITS = [
    _CORP_MOVES,
    [Replace(PYPROJECT, '"explicit"', '"primary"')],
    [Replace(PYPROJECT, 'source = "corp"', 'source = "own"')],
    *_each(
        PYPROJECT,
        "tool.poetry",
        """
        dependencies.late = "*"
        dependencies.lib = "^1.0"
        dependencies.python = "^3.11"
        dependencies.app = {version = "*", extras = ["more"]}
        dependencies.lib = {version = "*", source = "corp"}
        dependencies.lib = {version = "*", allow-prereleases = true}
        dependencies.lib = {version = "*", python = "<3.11", platform = "win32"}
        dependencies.lib = {version = "*", markers = "os_name == 'nt'"}
        dependencies.lib = {url = "$other/files/lib-2.0-py3-none-any.whl"}
        dependencies.lib = {path = "wheels/lib-9.0-py3-none-any.whl"}
        dev-dependencies.late = "*"
        extras.new = ["lib"]
        group.new.dependencies.late = "*"
        group.dev.optional = true
        group.new.include-groups = ["dev"]
        source = [{name = "other", url = "$other/simple/", priority = "supplemental"}]
        """,
    ),
]
POETRY_EDITS = [
    *_REQUIREMENTS,
    *POETRY_TABLE_EDITS,
    *_each(
        PYPROJECT,
        "tool.poetry",
        """
        requires-poetry = ">=2"
        requires-plugins.poetry-plugin-export = "*"
        build-constraints.lib.late = "<2"
        """,
    ),
    *_each(
        "poetry.toml",
        "",
        """
        installer.re-resolve = true
        installer.no-binary = ["lib"]
        installer = {only-binary = [":all:"], parallel = false, max-workers = 1}
        solver = {min-release-age = $days, min-release-age-exclude = ["app"], lazy-wheel = false}
        repositories.own.url = "$other/simple/"
        """,
    ),
]
POETRY_HARMLESS = [*_HARMLESS, [Add("poetry.toml", "virtualenvs.in-project = true")]]

# PDM

PDM = [
    Add(PYPROJECT, _PROJECT),
    Add(
        PYPROJECT,
        """
        [tool.pdm]
        distribution = false
        [[tool.pdm.source]]
        name = "corp"
        url = "$corp/simple/"
        include_packages = ["acme-*"]
        exclude_packages = ["[!a]*", "app"]
        """,
    ),
]
# Its lock records the requirements in place of their hash.
PDM_INPUTS = [*PDM, Add(PYPROJECT, "tool.pdm.resolution.lock_inputs = true")]
PDM_INPUTS_EDITS = [*_REQUIREMENTS, _CORP_MOVES]
PDM_EDITS = [
    *PDM_INPUTS_EDITS,
    [Replace(PYPROJECT, '"acme-*"', '"acme-*", "lib"')],
    *_each(
        PYPROJECT,
        "tool.pdm",
        """
        dev-dependencies.dev = ["late"]
        resolution.overrides.indirect = "<2"
        resolution.excludes = ["indirect"]
        resolution.allow-prereleases = true
        resolution.exclude-newer = "2021-01-01"
        resolution.exclude-newer-override.lib = "2021-01-01"
        resolution.respect-source-order = true
        resolution.no-binary = "lib"
        resolution.only-binary = ":all:"
        resolution.prefer-binary = ":all:"
        resolution.lock_inputs = true
        source = [{name = "pypi", url = "$other/simple/", verify_ssl = false}]
        source = [{name = "flat", url = "file:///$${PROJECT_ROOT}/wheels", type = "find_links"}]
        options.install = ["--lockfile", "other.lock"]
        options.lock = ["--no-cross-platform"]
        """,
    ),
    [
        Add(PYPROJECT, 'tool.pdm.workspace.members = ["members/*"]'),
        Add(MEMBER, 'project = {name = "one", version = "0", dependencies = ["lib<2"]}'),
        Add(MEMBER, "tool.pdm.distribution = false"),
    ],
    *_each(
        "pdm.toml",
        "",
        """
        pypi.url = "$other/simple/"
        pypi.other.url = "$other/simple/"
        pypi.corp.url = "$other/simple/"
        pypi.ignore_stored_index = true
        strategy = {exclude-newer = "2021-01-01", update = "all", inherit_metadata = false}
        """,
    ),
    [_PYLOCK, Add(PYPROJECT, 'tool.pdm.lock.format = "pylock"')],
    [_PYLOCK, Add("pdm.toml", 'lock.format = "pylock"')],
    [Add(".pdm.toml", 'pypi.url = "$other/simple/"')],
]
PDM_HARMLESS = [
    *_HARMLESS,
    [Add(PYPROJECT, 'tool.pdm = {scripts.test = "pytest", build.includes = ["mine"]}')],
    [Add("pdm.toml", "install.parallel = false\nvenv.in_project = false")],
]

# Pipenv

PIPENV = [
    Add(
        "Pipfile",
        """
        source = [
          {name = "own", url = "$pypi/simple/", verify_ssl = false},
          {name = "corp", url = "$corp/simple/", verify_ssl = false},
        ]
        packages = {app = "*", lib = ">=1", acme-lib = {version = "*", index = "corp"}}
        dev-packages.for-dev = "*"
        """,
    )
]
# None is a URL, for which Pipenv would turn to PyPI.
PIPENV_EDITS = [
    [Replace("Pipfile", "$corp", "$other")],
    [Replace("Pipfile", "$pypi", "$other")],
    [Replace("Pipfile", 'index = "corp"', 'index = "own"')],
    [Replace("Pipfile", 'app = "*"', "")],
    [_PYLOCK, Add("Pipfile", "pipenv.use_pylock = true")],
    *_each(
        "Pipfile",
        "",
        """
        packages.late = "*"
        packages.lib = "<2"
        packages.lib = "*"
        packages.app = {version = "*", extras = ["more"]}
        packages.lib = {version = "*", index = "corp"}
        packages.lib = {version = "*", markers = "os_name == 'posix'"}
        packages.lib = {version = "*", sys_platform = "!= 'win32'"}
        packages.lib = {path = "wheels/lib-9.0-py3-none-any.whl"}
        dev-packages.late = "*"
        docs.late = "*"
        requires.python_version = "3"
        source = [{name = "other", url = "$other/simple/", verify_ssl = false}]
        pipenv = {allow_prereleases = true, cool-down-period = "${days}d"}
        pipenv.install_search_all_sources = true
        """,
    ),
]
PIPENV_HARMLESS = [
    *_harmless("Pipfile"),
    [Replace("Pipfile", "acme-lib", "Acme_Lib")],
    [Add("Pipfile", 'scripts.test = "pytest"\npipenv.sort_pipfile = true')],
    [Add(PYPROJECT, "tool.ruff.line-length = 100")],
]
