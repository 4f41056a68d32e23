"""The service behind `resolveRequirements` and `resolveProject`."""

from collections.abc import Sequence

from wheelgraph.install.finder import CandidateFinder
from wheelgraph.install.origins import index_mismatch, index_mismatch_of_missing
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.install.requirements import applying
from wheelgraph.install.resolver import resolve
from wheelgraph.projects.items import Effect, Listed
from wheelgraph.projects.project import Project
from wheelgraph.runtime.budget import running_budget
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.dependencies import names_an_archive, read_dependency
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.types.install import InstallPlan, ResolveOptions


class ResolverService:
    """Makes plans of requirements, and of projects."""

    def __init__(self, projects: ProjectReader) -> None:
        self._projects = projects

    async def resolve(
        self, context: Context, requirements: Sequence[str], options: ResolveOptions
    ) -> InstallPlan:
        async with running_budget().large_job():
            project = Project()
            for text in requirements:
                await context.checkpoint()
                listed = read_requirement_argument(text)
                if applying([listed.dependency], options.target):
                    project.requirements.append(listed)
            return (await resolve(CandidateFinder(context, options, project), project)).plan

    async def resolve_project(
        self,
        context: Context,
        request: ProjectRequest,
        options: ResolveOptions,
        *,
        allows_skipped: bool,
    ) -> InstallPlan:
        async with running_budget().large_job():
            project = await self._projects.read(request, options.target)
            if not allows_skipped:
                _check_nothing_is_left_out(project)
            finder = CandidateFinder(context, options, project)
            plan = (await resolve(finder, project)).plan
            await _note_other_indexes(plan, finder, project)
            return plan


async def _note_other_indexes(plan: InstallPlan, finder: CandidateFinder, project: Project) -> None:
    listed = finder.rules.listed
    contested = {read_dependency(each.requirement).name for each in plan.conflicts}
    releases = {entry.release.package_name: entry.release for entry in plan.entries}

    async def note_on(name: Name) -> str | None:
        if release := releases.get(name):
            mismatch = await index_mismatch(release, listed[name], project)
        else:
            mismatch = await index_mismatch_of_missing(finder.package(name), listed[name], project)
        return mismatch and f"{name} {mismatch}"

    names = [*releases, *sorted(filter(None, contested))]
    if notes := [*filter(None, await finder.context.gather(map(note_on, names)))]:
        plan.notes, plan.is_complete = [*plan.notes, *notes], False


def read_requirement_argument(text: str) -> Listed:
    """One of the `requirements` of a query."""
    dependency = read_dependency(text)
    if dependency.is_direct_reference or names_an_archive(text):
        problem = "is an address or a file, and those are never read. Give a name and a range"
    elif not dependency.is_valid or dependency.name is None:
        problem = "is not a PEP 508 requirement"
    else:
        return Listed(None, dependency.name, dependency)
    raise BadInputError("requirements", f"{quoted(text)} {problem}, such as flask[async]>=3,<4.")


def _check_nothing_is_left_out(project: Project) -> None:
    if left_out := [each for each in project.skipped if each.effect is Effect.LEFT_OUT]:
        error = BadInputError("files", f"{left_out[0].path} cannot be followed whole.")
        error.extensions["skipped"] = [each.note for each in left_out]
        raise error
