"""Generated dependency graphs, resolved by the gateway and by pip.

`python -m tests.interop.install.graphs 200` compares that many and prints a tally.
"""

import random
import sys
from collections import Counter
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from tests.interop.install.installers import THIS_MACHINE, installable, pip_report, versions_in
from tests.support.gateways import serving
from tests.support.indexes import PyPI, release, wheel
from wheelgraph import Settings, create_app

VERSIONS = ["0.9", "1.0", "1.1", "1.1.post1", "1.2rc1", "1.2", "2.0b1", "2.0", "2.1", "3.0.dev1"]
MARKERS = [
    'sys_platform == "win32"',
    'os_name == "posix"',
    'python_version < "3.9"',
    'python_version >= "3.10" and implementation_name == "cpython"',
    'extra == "more"',
    'extra == "more"',
    'extra == "more" and sys_platform != "win32"',
]
PLAN = """query ($requirements: [String!]!, $target: InstallTargetInput!) {
  resolveRequirements(requirements: $requirements, target: $target) {
    isSolved explanation entries { release { packageName version } }
  }
}"""


class Published(NamedTuple):
    requirements: list[str]
    is_yanked: bool
    requires_python: str | None
    fits: bool


class Graph(NamedTuple):
    packages: dict[str, dict[str, Published]]
    asked: list[str]


def generate(seed):
    draw = random.Random(seed)
    names = [f"g{seed}-{letter}" for letter in "abcdefghij"[: draw.randint(4, 10)]]
    versions = {name: draw.sample(VERSIONS, draw.randint(3, 7)) for name in names}
    strictness = draw.choice([0.3, 0.5, 0.8])

    def requirement(name):
        text = name + ("[more]" if draw.random() < 0.2 else "")
        if draw.random() < strictness:
            operator = draw.choice([">=", ">=", "<", "<=", "==", "!=", "~=", ">", "==*"])
            version = draw.choice(versions[name])
            text += f"=={version[0]}.*" if operator == "==*" else operator + version
        return text

    def dependency(name):
        return requirement(name) + (f"; {draw.choice(MARKERS)}" if draw.random() < 0.3 else "")

    def published():
        # Any package may be drawn, itself included, which makes cycles.
        return Published(
            requirements=[dependency(name) for name in draw.sample(names, draw.randint(0, 3))],
            is_yanked=draw.random() < 0.12,
            requires_python=draw.choice([None] * 8 + [">=3.8", ">=3.8", "<3.9"]),
            fits=draw.random() > 0.06,
        )

    packages = {name: {version: published() for version in versions[name]} for name in names}
    return Graph(packages, [requirement(name) for name in draw.sample(names, draw.randint(2, 4))])


def publish(pypi, graph):
    for name, versions in graph.packages.items():
        releases = {}
        for version, each in versions.items():
            headers = {"requires_python": each.requires_python} if each.requires_python else {}
            built = installable(name, version, *each.requirements, provides_extra="more", **headers)
            releases[version] = release(
                wheel("py3-none-any" if each.fits else "cp27-cp27m-win32", **built),
                yanked=each.is_yanked,
                requires_dist=each.requirements,
                requires_python=each.requires_python,
            )
        pypi.publish(name, releases)


def problems_of(graph, picks):
    """Why the picks are no solution. It shares no code with the resolver."""
    problems, pinned, reached = [], set(), set()
    waiting = list(map(Requirement, graph.asked))
    while waiting:
        needed = waiting.pop()
        version = picks.get(needed.name)
        if version is None or not needed.specifier.contains(version, prereleases=True):
            problems.append(f"{needed} is not met")
            continue
        if any(c.operator == "==" and "*" not in c.version for c in needed.specifier):
            pinned.add(needed.name)
        for extra in ("", *needed.extras):
            if (needed.name, extra) not in reached:
                reached.add((needed.name, extra))
                declared = map(Requirement, graph.packages[needed.name][version].requirements)
                waiting += [
                    r for r in declared if not r.marker or r.marker.evaluate({"extra": extra})
                ]
    for name, version in picks.items():
        each = graph.packages[name][version]
        if (name, "") not in reached:
            problems.append(f"nothing needs {name}")
        if each.is_yanked and name not in pinned:
            problems.append(f"{name} {version} is yanked")
        if not each.fits or THIS_MACHINE["python"] not in SpecifierSet(each.requires_python or ""):
            problems.append(f"{name} {version} does not fit")
    return problems


def our_picks(gateway, graph):
    plan = gateway.data(PLAN, requirements=graph.asked, target=THIS_MACHINE)["resolveRequirements"]
    picks = {e["release"]["packageName"]: e["release"]["version"] for e in plan["entries"]}
    return picks if plan["isSolved"] else None


def compare(pypi, gateway, seed):
    graph = generate(seed)
    publish(pypi, graph)
    ours = our_picks(gateway, graph)
    problems = [] if ours is None else problems_of(graph, ours)
    try:
        pips = versions_in(pip_report(pypi.url, *graph.asked))
    except RecursionError:
        pips = "a crash"
    if problems and ours == pips and all(problem.endswith("is yanked") for problem in problems):
        return "the same picks, one yanked and no longer pinned"
    if problems:
        return f"INVALID: {', '.join(problems)}; ours {ours}"
    if pips == "a crash":
        return f"pip crashed; ours {'is valid' if ours else 'has no solution'}"
    if ours == pips:
        return "no solution for either" if ours is None else "the same picks"
    if pips is None:
        return "a valid plan that pip misses"
    return f"DISAGREE: ours {ours}, pip's {pips}"


def main(count):
    tally = Counter()
    with PyPI() as pypi:
        app = create_app(Settings(pypi_url=pypi.url, piwheels_url="off"))
        with serving(app) as gateway:
            for seed in range(count):
                outcome = compare(pypi, gateway, seed)
                tally[outcome.partition(":")[0]] += 1
                print(seed, outcome, file=sys.stderr)
    for outcome, times in tally.most_common():
        print(f"{times:5} {outcome}")
    return 1 if tally.keys() & {"INVALID", "DISAGREE"} else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
