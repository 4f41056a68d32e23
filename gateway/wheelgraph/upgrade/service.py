"""The service behind `planUpgrade`."""

from collections.abc import Sequence

from wheelgraph.install.policy import policy_in_force
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.install.requirements import applying
from wheelgraph.install.service import read_requirement_argument
from wheelgraph.projects.project import Project
from wheelgraph.runtime.budget import running_budget
from wheelgraph.upgrade.baseline import Baseline
from wheelgraph.upgrade.planner import find_outcome
from wheelgraph.upgrade.provider import UpgradeFinder
from wheelgraph.upgrade.report import report_of
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.types.install import ResolveOptions
from wheelgraph_schema.types.upgrade import UpgradeOptions, UpgradePlan


class UpgradeService:
    """Plans the upgrades of projects."""

    def __init__(self, projects: ProjectReader) -> None:
        self._projects = projects

    async def plan(
        self,
        context: Context,
        request: ProjectRequest,
        options: ResolveOptions,
        wanted: UpgradeOptions,
    ) -> UpgradePlan:
        async with running_budget().large_job():
            requested = []
            for text in wanted.requirements:
                await context.checkpoint()
                requested += applying([read_requirement_argument(text).dependency], options.target)
            project = await self._projects.read(request, options.target, is_upgrade=True)
            policy = policy_in_force(context, project, wanted.policy)
            baseline = Baseline(context, options, project, policy)
            await baseline.load()
            _check_names(requested, wanted.keep, project, baseline)
            finder = UpgradeFinder(context, options, project, baseline)
            outcome = await find_outcome(
                finder, baseline, requested, wanted._replace(policy=policy)
            )
            return await report_of(outcome, request, project, policy)


def _check_names(
    requested: Sequence[Dependency], keep: frozenset[Name], project: Project, baseline: Baseline
) -> None:
    """Refuses a name that the plan could only pass over, such as a misspelt one."""
    if unknown := keep - baseline.needs.keys() - baseline.left_alone - project.not_installed:
        raise BadInputError("keep", f"the project does not install {min(unknown)}.")
    for each in requested:
        if each.name in baseline.left_alone:
            problem = (
                f"{each.name} cannot be moved, as it does not come from an index that is read."
            )
            raise BadInputError("requirements", problem)
