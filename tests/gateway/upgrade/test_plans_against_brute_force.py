"""Every plan is valid, fixes all that can be fixed, and has no change that can be dropped.

`python -m tests.gateway.upgrade.test_plans_against_brute_force 3000` tries more projects.
"""

import sys
from collections import Counter

from packaging.version import Version

from tests.gateway.upgrade.small_projects import VERSIONS, generate, outcomes
from tests.support.gateways import serving
from tests.support.indexes import PyPI, release
from tests.support.osv import Osv
from tests.support.plans import picks
from tests.support.upgrades import advisory, locked, upgrade
from wheelgraph import Settings, create_app


def publish(project, pypi, osv):
    for name in {name for name, _ in project.releases}:
        releases = {
            version: release(
                requires_dist=each.needs,
                yanked=each.is_yanked,
                requires_python="<3.10" if each.needs_other_python else None,
            )
            for version in VERSIONS
            if (each := project.releases.get((name, version)))
        }
        pypi.publish(name, releases)
        own = {key: each for key, each in project.advisories.items() if each.name == name}
        osv.publish(name, *(advisory(key, *each) for key, each in own.items()))


def judge(project, plan):
    """Asserts what must hold of every plan, and gives what else is true of this one."""
    possible, today = [*outcomes(project)], project.today
    assert plan["isSolved"] == bool(possible)
    if not possible:
        assert any(each["vulnerability"] is None for each in plan["blockers"])
        return ["unsolved"]
    [own] = [each for each in possible if each.picks == picks(plan["installPlan"])]
    changes = [(each["name"], each["before"], each["after"]) for each in plan["changes"]]
    assert changes == [(name, today.get(name), own.picks.get(name)) for name in sorted(own.changes)]
    assert {e["vulnerability"]["advisoryId"] for e in plan["blockers"]} == own.vulnerabilities
    had = {key for key, each in project.advisories.items() if each.affects(today)}
    fixed = {fix["advisoryId"] for each in plan["changes"] for fix in each["fixes"]}
    assert fixed == had - own.vulnerabilities

    assert not any(each.vulnerabilities < own.vulnerabilities for each in possible), "fixes more"
    as_safe = [each for each in possible if each.vulnerabilities == own.vulnerabilities]
    assert not own.downgrades or all(each.downgrades for each in as_safe), "needless downgrade"
    without_downgrades = [each for each in as_safe if not each.downgrades]
    assert not own.edits or all(each.edits for each in without_downgrades), "needless edit"
    as_good = [e for e in as_safe if (e.downgrades, e.edits) <= (own.downgrades, own.edits)]
    for other in (each for each in as_good if each.changes < own.changes):
        assert any(other.picks.get(e) != own.picks.get(e) for e in other.changes), "can be dropped"
    for other in (each for each in as_good if each.picks.keys() == own.picks.keys()):
        match [name for name in own.picks if other.picks[name] != own.picks[name]]:
            case [name] if name in today:
                between = map(Version, (today[name], other.picks[name], own.picks[name]))
                assert not next(between) < next(between) < next(between), "can be lowered"

    facts = {
        "solved": True,
        "changes something": own.changes,
        "changes three or more": len(own.changes) > 2,
        "leaves a vulnerability": own.vulnerabilities,
        "edits": own.edits,
        "downgrades": own.downgrades,
        "fewest": own.changes and all(len(e.changes) >= len(own.changes) for e in as_good),
        "fewest even with more edits and downgrades": own.changes
        and all(len(each.changes) >= len(own.changes) for each in as_safe),
    }
    return [fact for fact, holds in facts.items() if holds]


def compare(seeds):
    tally = Counter()
    with PyPI() as pypi, Osv() as osv:
        settings = Settings(pypi_url=pypi.url, piwheels_url="off", osv_url=osv.url)
        with serving(create_app(settings)) as gateway:
            for seed in seeds:
                publish(project := generate(seed), pypi, osv)
                pins = ", ".join(map(" ".join, project.today.items()))
                files = (
                    locked(project.declared, pins)
                    if project.is_locked
                    else "\n".join(project.declared)
                )
                plan = upgrade(gateway, files, requirements=project.requested)
                try:
                    tally.update(judge(project, plan))
                except (AssertionError, ValueError) as error:
                    error.add_note(f"Project {seed}: {plan}")
                    raise
    return tally


def test_generated_projects():
    tally = compare(range(150))
    assert tally["fewest"] >= 0.95 * tally["changes something"]
    kinds = ("unsolved", "changes three or more", "leaves a vulnerability", "edits", "downgrades")
    assert all(tally[kind] for kind in kinds), tally


if __name__ == "__main__":
    for fact, times in compare(range(*map(int, sys.argv[1:]))).most_common():
        print(f"{times:7} {fact}")
