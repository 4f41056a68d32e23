"""Checks a plan against what its project pins for other machines, groups and members."""

from collections import defaultdict

from msgspec.structs import replace

from wheelgraph.projects.items import Effect, Skipped, pinned_version
from wheelgraph.projects.project import Project
from wheelgraph.upgrade.blockers import describe_need
from wheelgraph.upgrade.planner import Outcome
from wheelgraph_schema.model.dependencies import read_dependency
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import read_specifier, satisfies


async def caps_elsewhere(outcome: Outcome, project: Project) -> list[Skipped]:
    """A skipped item for each pinned release outside the plan whose ranges rule out a change.

    A tool that locks or installs both may refuse that change.
    """
    finder, moved = outcome.finder, outcome.baseline.moved(outcome.solution.picks)
    pinned: defaultdict[Name, dict[str, Skipped]] = defaultdict(dict)
    for item in project.skipped if moved else ():
        version = item.is_from_index and pinned_version(read_dependency(item.text).specifier)
        if item.name and version:
            pinned[item.name][version] = item

    async def cap_of(name: Name, version: str) -> Skipped | None:
        release = await finder.package(name).find_release(version)
        for each in (await release.find_dependencies() if release else None) or ():
            if each.name and each.name not in project.overridden and (pick := moved.get(each.name)):
                # Its own machine may have another version, which then stays.
                versions = [pick.release.version, *pinned.get(each.name, ())]
                specifier = read_specifier(each.specifier)
                if each.can_apply({}, ()) and not any(satisfies(v, specifier) for v in versions):
                    reason = (
                        f"It is outside the plan, but {describe_need('it', each)}, so the project "
                        f"may not work with {pick}. Plan for the whole project, or for its machine."
                    )
                    return replace(pinned[name][version], reason=reason, effect=Effect.MAY_DIFFER)
        return None

    work = (cap_of(name, version) for name, versions in pinned.items() for version in versions)
    return [*filter(None, await finder.context.gather(work))]
