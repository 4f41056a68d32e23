"""Shorthand for tests of upgrade plans."""

import tomli_w

from tests.support.osv import affected, record
from tests.support.plans import LINUX

_PLAN = """query (
  $files: [ProjectFileInput!]!, $target: InstallTargetInput!, $extras: [String!], $groups: [String!]
  $requirements: [String!], $keep: [String!], $policy: AuditPolicyInput, $paths: [String!]
  $publishedBefore: DateTime, $allowSourceBuilds: Boolean! = true
  $preferSupported: Boolean! = false
) {
  planUpgrade(
    files: $files, target: $target, extras: $extras, groups: $groups, paths: $paths
    requirements: $requirements, keep: $keep, policy: $policy, preferSupported: $preferSupported
    publishedBefore: $publishedBefore, allowSourceBuilds: $allowSourceBuilds
  ) {
    isSolved isComplete summary commands
    changes { name before after reason explanation fixes { advisoryId } }
    edits { path line before after }
    blockers { name vulnerability { advisoryId } explanation }
    installPlan {
      isSolved isComplete explanation notes
      entries { release { packageName version } }
      skipped { name text reason mayInstall }
    }
  }
}"""


def ask_upgrade(gateway, files, target=LINUX, **variables):
    """The whole response. `files` maps paths to texts, or is the text of a requirements.txt."""
    files = {"requirements.txt": files} if isinstance(files, str) else files
    given = [{"path": path, "text": text} for path, text in files.items()]
    return gateway.ask(_PLAN, files=given, target=target, **variables)


def upgrade(gateway, files, target=LINUX, **variables):
    response = ask_upgrade(gateway, files, target, **variables)
    assert response.keys() == {"data"}, response
    return response["data"]["planUpgrade"]


def locked(dependencies, pins, markers=None):
    """A project with a lock file. `pins` is such as "app 1, lib 2"."""
    packages = [dict(zip(("name", "version"), e.split(), strict=True)) for e in pins.split(", ")]
    for each in packages:
        each |= {"marker": markers[each["name"]]} if each["name"] in (markers or ()) else {}
    project = {"project": {"name": "project", "dependencies": dependencies}}
    lock = {"lock-version": "1.0", "packages": packages}
    return {"pyproject.toml": tomli_w.dumps(project), "pylock.toml": tomli_w.dumps(lock)}


def advisory(advisory_id, name, introduced="0", fixed=None, **fields):
    events = [f"introduced {introduced}", *[f"fixed {fixed}"] * bool(fixed)]
    return record(advisory_id, affected(*events, name=name), **fields)


def moves(plan):
    """The changes, as in "app 1>2, new >1, old 1>"."""
    return ", ".join(f"{e['name']} {e['before'] or ''}>{e['after'] or ''}" for e in plan["changes"])


def notes_of(plan):
    return " ".join(plan["installPlan"]["notes"])
