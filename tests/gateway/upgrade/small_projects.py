"""Generated projects, and a brute force that shares no code with the planner."""

import random
from functools import cache
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.version import Version

VERSIONS = ["1", "2", "3rc1", "3", "4", "5"]
_FINALS = [each for each in VERSIONS if "rc" not in each]
_parse = cache(Requirement)


class Published(NamedTuple):
    needs: list[str]
    is_yanked: bool
    needs_other_python: bool


class Advisory(NamedTuple):
    name: str
    introduced: str
    fixed: str | None

    def affects(self, picks):
        if (version := picks.get(self.name)) is None:
            return False
        is_fixed = self.fixed and Version(version) >= Version(self.fixed)
        return Version(version) >= Version(self.introduced) and not is_fixed


class Project(NamedTuple):
    releases: dict[tuple[str, str], Published]
    advisories: dict[str, Advisory]
    declared: list[str]
    today: dict[str, str]
    is_locked: bool
    """If not, `declared` pins all that is installed."""
    requested: list[str]


@cache
def allows(text, version):
    return _parse(text).specifier.contains(version, prereleases=True)


def installations(releases, asked, picks=None):
    """Every set of versions that holds together, and has just what is needed."""
    picks = picks or {}
    needs = list(asked)
    for text in needs:
        if (need := _parse(text)).name in picks:
            if not allows(text, picks[need.name]):
                return
            declared = releases[need.name, picks[need.name]].needs
            needs += sorted({e for e in declared if need.extras or ";" not in e} - set(needs))
    name = next((_parse(text).name for text in needs if _parse(text).name not in picks), None)
    if name is None:
        yield picks
    for version in VERSIONS if name else ():
        if (name, version) in releases:
            yield from installations(releases, asked, picks | {name: version})


def generate(seed):
    """A project that once installed, and whose names no other seed has."""
    draw = random.Random(seed)
    names = [f"g{seed}p{n}" for n in range(draw.randint(3, 6))]

    def requirement(name, near):
        text, near = name + "[more]" * (draw.random() < 0.1), int(near[0])
        low, high = max(near - draw.randint(0, 2), 1), near + draw.randint(1, 2)
        return text + draw.choice(["", f">={low}", f"<{high}", f">={low},<{high}", f"!={low}"])

    def published(name, version, usual):
        others = [each for each in names if each != name]
        wanted = [each for each in others if draw.random() < (0.85 if each in usual else 0.08)]
        needs = [
            requirement(e, version) + "; extra == 'more'" * (draw.random() < 0.1) for e in wanted
        ]
        return Published(needs, draw.random() < 0.06, draw.random() < 0.08)

    while True:
        releases = {}
        for position, name in enumerate(names):
            usual = [each for each in names[position + 1 :] if draw.random() < 0.5]
            releases |= {
                (name, v): published(name, v, usual) for v in VERSIONS if draw.random() < 0.9
            }
        declared = [
            requirement(e, "2") for e in [names[0], *draw.sample(names[1:], draw.randint(0, 2))]
        ]
        old = {key: each for key, each in releases.items() if key[1] in ("1", "2", "3")}
        if found := [*installations(old, declared)]:
            break
    today, advisories = draw.choice(found), {}
    for number in range(draw.randint(1, 4)):
        start = draw.choice([0, 0, 0, 1, 2, 3])
        fixed = draw.choice([*_FINALS[start + 1 :], *_FINALS[start + 1 :], None])
        advisories[f"G{seed}-{number}"] = Advisory(draw.choice(names), _FINALS[start], fixed)
    if not (is_locked := draw.random() < 0.7):
        declared = [f"{name}=={version}" for name, version in today.items()]
    requested = [f"{draw.choice([*today])}>={draw.choice('345')}"] * (draw.random() < 0.25)
    return Project(releases, advisories, declared, today, is_locked, requested)


class Outcome(NamedTuple):
    """What one installation would mean for a project."""

    picks: dict[str, str]
    vulnerabilities: frozenset[str]
    downgrades: int
    edits: int
    changes: frozenset[str]


def outcomes(project):
    """Those of every installation that a plan may lead to."""
    today = project.today
    usable = {
        (name, version): each
        for (name, version), each in project.releases.items()
        if not each.needs_other_python
        and (today.get(name) == version or not (each.is_yanked or "rc" in version))
    }
    roots = [_parse(each).name + "[more]" * ("[" in each) for each in project.declared]
    for picks in installations(usable, [*roots, *project.requested]):
        yield Outcome(
            picks,
            frozenset(key for key, each in project.advisories.items() if each.affects(picks)),
            sum(
                Version(picks[name]) < Version(today[name]) for name in today.keys() & picks.keys()
            ),
            sum(not allows(each, picks[_parse(each).name]) for each in project.declared),
            frozenset(name for name in {*picks, *today} if picks.get(name) != today.get(name)),
        )
