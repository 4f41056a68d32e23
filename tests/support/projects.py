"""Shorthand for tests of projects."""

from tests.support.indexes import sha256
from tests.support.plans import LINUX

WINDOWS = {"python": "3.12", "platform": "win_amd64"}

_PLAN = """query (
  $files: [ProjectFileInput!]!, $target: InstallTargetInput!, $extras: [String!], $groups: [String!]
  $paths: [String!]
) {
  resolveProject(files: $files, target: $target, extras: $extras, groups: $groups, paths: $paths) {
    isSolved isComplete explanation notes conflicts { requirement }
    entries {
      release { packageName version } file { filename source }
      extras requiredByNames needsBuild dependenciesKnown
    }
  }
}"""
_AUDIT = """query (
  $files: [ProjectFileInput!]!, $target: InstallTargetInput, $extras: [String!], $groups: [String!]
  $transitive: Boolean! = true, $paths: [String!]
) {
  auditProject(
    files: $files, target: $target, extras: $extras, groups: $groups, transitive: $transitive
    paths: $paths
  ) {
    vulnerableCount uncheckedCount
    entries { path line requirement name version release { version } }
    skipped { path line name text reason mayInstall }
  }
}"""


def _as_input(files):
    """`files` maps paths to texts, or is the text of a requirements.txt."""
    files = {"requirements.txt": files} if isinstance(files, str) else files
    return [{"path": path, "text": text} for path, text in files.items()]


def ask_project_plan(gateway, files, target=LINUX, **variables):
    """The whole response."""
    return gateway.ask(_PLAN, files=_as_input(files), target=target, **variables)


def project_plan(gateway, files, target=LINUX, **variables):
    return gateway.data(_PLAN, files=_as_input(files), target=target, **variables)["resolveProject"]


def ask_project_audit(gateway, files, target=None, **variables):
    """The whole response."""
    return gateway.ask(_AUDIT, files=_as_input(files), target=target, **variables)


def project_audit(gateway, files, target=None, **variables):
    return gateway.data(_AUDIT, files=_as_input(files), target=target, **variables)["auditProject"]


def refusal(response):
    [error] = response["errors"]
    assert error["extensions"]["code"] == "BAD_USER_INPUT"
    return error["message"]


def planned(plan):
    """The picks of a complete plan, as in "app 1.0, lib 2.0"."""
    assert plan["isComplete"], plan
    return ", ".join(" ".join(entry["release"].values()) for entry in plan["entries"])


def checked(audit):
    """The releases that an audit checked, sorted, as in "app 1.0, lib 2.0"."""
    found = (f"{e['name']} {e['release']['version']}" for e in audit["entries"] if e["release"])
    return ", ".join(sorted(found))


def gaps(audit):
    """The texts of what was skipped and may install something."""
    return [each["text"] for each in audit["skipped"] if each["mayInstall"]]


def wheel_hash(name, version):
    """That of the file that `release()` publishes."""
    return f"sha256:{sha256(f'{name}-{version}-py3-none-any.whl')}"
