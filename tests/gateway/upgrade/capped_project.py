"""A vulnerable package that its parent caps, for the tests of edits and commands."""

from tests.support.indexes import release, sdist, wheel
from tests.support.plans import publish
from tests.support.upgrades import advisory


def publish_packages(pypi, osv, fix_needs_python=None):
    """lib is fixed in 2.3.1. app 2.0 allows that, needs `new`, and no longer needs `gone`."""
    publish(pypi, "app", {"1.0": ["lib<2", "gone"], "2.0": ["lib", "new"]})
    for name in ("gone", "new", "other"):
        publish(pypi, name, {"1.0": []})
    fix = release(wheel(), sdist(), requires_dist=[], requires_python=fix_needs_python)
    pypi.publish("lib", {"1.4.2": release(requires_dist=[]), "2.3.1": fix})
    osv.publish("lib", advisory("GHSA-1", "lib", fixed="2.3.1"))


def pyproject(*dependencies, python=">=3.9", more=""):
    listed = "".join(f'    "{each}",\n' for each in dependencies)
    head = f'[project]\nname = "mine"\nrequires-python = "{python}"\n'
    return f"{head}dependencies = [\n{listed}]\n{more}"


def uv_lock(pins="lib 1.4.2", python=">=3.9"):
    """A lock file that installs all of the pins, such as "app 1.0, lib 1.4.2"."""
    packages = (each.split() for each in pins.split(", "))
    tables = (
        f'[[package]]\nname = "{name}"\nversion = "{version}"\n' for name, version in packages
    )
    return f'version = 1\nrequires-python = "{python}"\n' + "".join(tables)


def poetry_lock(python="*"):
    package = '[[package]]\nname = "lib"\nversion = "1.4.2"\ngroups = ["main"]\n'
    return f'{package}[metadata]\nlock-version = "2.1"\npython-versions = "{python}"\n'
