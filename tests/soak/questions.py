"""What the soak asks, each with the right answer."""

from collections.abc import Callable
from typing import NamedTuple

from tests.soak.world import BUILT_VERSIONS, OLD_VERSIONS


class Unknowable:
    """Stands for a value that only a source that is down could give: null, with an error."""


class Selection(NamedTuple):
    fields: str
    right: Callable
    """Takes a name, a revision and the sources that gave nothing."""
    beside: tuple[str, dict] = ("", {})
    """More root fields, and their data."""


def _summary(name, revision, down):
    if "PYPI" in down:
        return {"summary": f"{name}, as piwheels copied it", "keywords": Unknowable}
    return {"summary": f"{name} 1.{revision} in a line", "keywords": [f"revision{revision}"]}


def _releases(name, revision, down):
    versions = BUILT_VERSIONS if "PYPI" in down else [f"1.{revision}", *OLD_VERSIONS]
    url = Unknowable if "PIWHEELS" in down else f"https://piwheels.example/project/{name}"
    return {"releases": {"nodes": [{"version": each} for each in versions]}, "piwheelsUrl": url}


def _details(name, _revision, _down):
    needs = {"dependencies": [{"requirement": "left>=1"}]}
    files = [{"filename": f"{name.replace('-', '_')}-0.3-py3-none-any.whl", **needs}]
    return {
        "status": "ACTIVE",
        "descriptionHtml": "<p><strong>bold</strong></p>\n",
        "release": {"summary": f"{name} 0.3 in a line", "vulnerabilities": [], "files": files},
    }


SUMMARY = Selection("summary keywords", _summary)
RELEASES = Selection("releases { nodes { version } } piwheelsUrl", _releases)
DETAILS = Selection(
    """status descriptionHtml release(version: "0.3") { summary vulnerabilities { advisoryId }
    files(source: PYPI) { filename dependencies { requirement } } }""",
    _details,
    (
        """resolveRequirements(requirements: ["cached-0==0.3"],
        target: {python: "3.12", platform: "manylinux_2_28_x86_64"})
        { isSolved entries { release { purl } } }
        auditRequirements(text: "cached-1==0.2") { vulnerableCount uncheckedCount }""",
        {
            "resolveRequirements": {
                "isSolved": True,
                "entries": [
                    {"release": {"purl": "pkg:pypi/cached-0@0.3"}},
                    {"release": {"purl": "pkg:pypi/left@1.0"}},
                ],
            },
            "auditRequirements": {"vulnerableCount": 0, "uncheckedCount": 0},
        },
    ),
)


class Question(NamedTuple):
    names: list[str]
    selection: Selection

    @property
    def body(self):
        fields, _, (beside, _) = self.selection
        query = f"query($names: [String!]!) {{ packages(names: $names) {{ {fields} }} {beside} }}"
        return {"query": query, "variables": {"names": self.names}}
