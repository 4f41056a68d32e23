"""uv, Poetry, PDM and Pipenv, cut off from this machine's configuration and from the network."""

import os
import subprocess
import sys
from pathlib import Path

import tomli_w
from packaging.requirements import Requirement
from uv import find_uv_bin

from tests.support.standin import StandIn

TOOLS = Path(__file__).parents[3] / ".tools" / "projects"


class Tool:
    """One tool, in the folder of one project. `sections` maps names to requirements."""

    can_fork = False
    has_extras = True
    can_mix_markers = True

    def __init__(self, folder, index_url):
        self.folder = folder
        self.index = f"{index_url}/simple/"
        self.home = folder.with_name(f"{folder.name}-home")
        for each in (self.folder, self.home):
            each.mkdir()

    def run(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def attempt(self, *command, folder=None, venv=TOOLS, **variables):
        """Runs a command that may fail. Give a `venv` to one that installs."""
        # Any request that is not for the index goes to this proxy, which passes nothing on.
        with StandIn() as proxy:
            environment = {
                "PATH": os.pathsep.join([str(venv / "bin"), str(TOOLS / "bin"), os.defpath]),
                "HOME": str(self.home),
                "VIRTUAL_ENV": str(venv),
                "LC_ALL": "C.UTF-8",
                **dict.fromkeys(("http_proxy", "https_proxy"), proxy.url),
                "no_proxy": "127.0.0.1",
                "PIP_CONFIG_FILE": os.devnull,
                "PIP_DISABLE_PIP_VERSION_CHECK": "1",
                "PDM_CHECK_UPDATE": "false",
                "PIP_INDEX_URL": self.index,
                "PIPENV_SKIP_VALIDATION": "1",  # It would ask PyPI how each name is spelled.
                "POETRY_KEYRING_ENABLED": "false",
                "UV_PYTHON": sys.executable,
                "UV_PYTHON_DOWNLOADS": "never",
                "UV_NO_SYSTEM_CONFIG": "1",
                **variables,
            }
            done = subprocess.run(
                command,
                cwd=folder or self.folder,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=300,
                check=False,
            )
            assert proxy.paths == [], proxy.paths
        return done

    def write_pyproject(self, project, tool):
        document = {
            "project": {
                "name": "mine",
                "version": "0",
                "requires-python": ">=3.11,<4",
                "dependencies": project.main,
                "optional-dependencies": project.extras,
            },
            "dependency-groups": project.groups,
            "tool": tool,
        }
        (self.folder / "pyproject.toml").write_text(tomli_w.dumps(document))


def _flags(flag, names):
    return [word for name in names for word in (flag, name)]


class Uv(Tool):
    can_fork = True

    def lock(self, project, **settings):
        index = [{"url": self.index, "default": True}]
        self.write_pyproject(project, {"uv": {"index": index, **settings}})
        self.run(find_uv_bin(), "lock")

    def export(self, extras, groups, *more):
        chosen = [] if groups is None else ["--no-default-groups", *_flags("--group", groups)]
        command = [find_uv_bin(), "export", "--frozen", "--no-hashes", "--no-emit-workspace"]
        return self.run(*command, *_flags("--extra", extras), *chosen, *more)


class Poetry(Tool):
    can_fork = True

    def lock(self, project):
        # The other tools get the standard tables, so this one gets its own.
        def table(texts, **more):
            found = {}
            for each in map(Requirement, texts):
                long_form = {
                    "version": str(each.specifier) or "*",
                    "extras": [*each.extras],
                    **more,
                }
                marker = {"markers": str(each.marker)} if each.marker else {}
                found.setdefault(each.name, []).append(long_form | marker)
            return {name: forms if forms[1:] else forms[0] for name, forms in found.items()}

        optional = [text for texts in project.extras.values() for text in texts]
        poetry = {
            "name": "mine",
            "version": "0",
            "package-mode": False,
            "source": [{"name": "own", "url": self.index}],
            "dependencies": {"python": "^3.11"}
            | table(project.main)
            | table(optional, optional=True),
            "extras": {name: [*table(texts)] for name, texts in project.extras.items()},
            "group": {
                name: {"optional": name != "dev", "dependencies": table(texts)}
                for name, texts in project.groups.items()
            },
        }
        (self.folder / "pyproject.toml").write_text(tomli_w.dumps({"tool": {"poetry": poetry}}))
        self.run("poetry", "lock")

    def export(self, extras, groups):
        # `poetry install` takes the groups that are not optional, but the export must be told.
        chosen = _flags("--with", ["dev"] if groups is None else groups)
        return self.run("poetry", "export", "--without-hashes", *_flags("-E", extras), *chosen)


class Pdm(Tool):
    can_mix_markers = False
    """It drops a dependency with a marker such as `python_version >= '3.13' or X`."""

    def lock(self, project, *flags):
        source = [{"name": "pypi", "url": self.index}]
        self.write_pyproject(project, {"pdm": {"distribution": False, "source": source}})
        self.run("pdm", "lock", "-G", ":all", *flags)

    def export(self, extras, groups):
        chosen = ["--prod"] if groups == [] else _flags("-G", groups or ())
        return self.run("pdm", "export", "--no-hashes", *_flags("-G", extras), *chosen)


class Pipenv(Tool):
    has_extras = False

    def lock(self, project):
        def entry(requirement):
            marker = {"markers": str(requirement.marker)} if requirement.marker else {}
            version, extras = str(requirement.specifier) or "*", [*requirement.extras]
            # Without `index`, it would ask PyPI for the hashes of what this machine does not need.
            return {"version": version, "extras": extras, "index": "own", **marker}

        def table(texts):
            return {each.name: entry(each) for each in map(Requirement, texts)}

        document = {
            "source": [{"name": "own", "url": self.index, "verify_ssl": False}],
            # Or it gives up when a group needs another version than the default category took.
            "pipenv": {"use_default_constraints": False},
            "packages": table(project.main),
            **{self._category(name): table(texts) for name, texts in project.groups.items()},
        }
        (self.folder / "Pipfile").write_text(tomli_w.dumps(document))
        self.run("pipenv", "lock")

    def export(self, _extras, groups):
        categories = [*map(self._category, groups or ()), "packages"]
        # One at a time, as `pipenv sync` installs them. An export of several keeps one marker for
        # each package, and so loses what only a group needs on some machine.
        return "".join(self.run("pipenv", "requirements", "--categories", c) for c in categories)

    @staticmethod
    def _category(group):
        return "dev-packages" if group == "dev" else group
