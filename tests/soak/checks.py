"""Judges each answer, and the course of a replica's memory."""

import math
from statistics import median

from tests.soak.questions import Unknowable
from tests.soak.world import CACHED

TTL = 3
STALE_WHILE_REVALIDATE = 1
UPSTREAM_TIMEOUT = 2
GROWTH_ALLOWED = 0.10

WRONG = "wrong answers"
SERVER_ERROR = "statuses other than 200, or broken connections"
CACHED_FAILED = "failed queries for a cached package"
BLAMED = "failures blamed on a healthy source"

_OLDEST_UNANNOUNCED = TTL + STALE_WHILE_REVALIDATE + UPSTREAM_TIMEOUT
_RECOVERY = 3 * UPSTREAM_TIMEOUT


def judge(world, question, asked_at, response):
    """What is amiss with a response, or None."""
    errors = response.get("errors", [])
    notes = response.get("extensions", {}).get("warnings", [])
    notes = notes + [error["extensions"] for error in errors]
    failures = [note for note in notes if note["code"] != "STALE"]
    beside = dict(response.get("data") or {})
    packages = beside.pop("packages", None) or []
    if any(note.get("package") in (*CACHED, "left") for note in failures):
        return CACHED_FAILED
    if beside != question.selection.beside[1]:
        return WRONG
    if len(packages) != len(question.names) or any("source" not in note for note in notes):
        return WRONG
    excused = {tuple(error["path"]) for error in errors}
    for index, (name, package) in enumerate(zip(question.names, packages, strict=True)):
        said = {(note["code"], note["source"]) for note in notes if note["package"] == name}
        rights = _right_answers(world, name, question.selection, asked_at, said)
        if not any(_matches(right, package, ("packages", index), excused) for right in rights):
            return WRONG
    # Not for stale answers: a document that keeps failing may rest for longer than a phase lasts.
    sources = {note["source"] for note in failures}
    if not all(world.may_be_down(source, asked_at, _RECOVERY) for source in sources):
        return BLAMED
    return None


def _right_answers(world, name, selection, asked_at, said):
    down = {source for code, source in said if code != "STALE"}
    if name.startswith("absent-"):
        return [Unknowable if down else None]
    if down == {"PYPI", "PIWHEELS"}:
        return [Unknowable]
    since = -math.inf if ("STALE", "PYPI") in said else asked_at - _OLDEST_UNANNOUNCED
    return (selection.right(name, revision, down) for revision in world.revisions(name, since))


def _matches(right, given, path, excused):
    if right is Unknowable:
        return given is None and path in excused
    if isinstance(right, dict) and isinstance(given, dict) and right.keys() == given.keys():
        return all(_matches(right[key], given[key], (*path, key), excused) for key in right)
    return right == given and path not in excused


def growth(samples):
    """From the median of the second fifth, when all has warmed up, to that of the last."""
    fifth = max(len(samples) // 5, 1)
    return median(samples[fifth : 2 * fifth]), median(samples[-fifth:])


def is_flat(samples):
    early, late = growth(samples)
    return late <= early * (1 + GROWTH_ALLOWED)
