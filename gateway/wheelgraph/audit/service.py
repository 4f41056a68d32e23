"""The service behind `auditRequirements` and `auditProject`."""

from functools import partial

from wheelgraph.audit.cyclonedx import as_cyclonedx
from wheelgraph.audit.entries import AuditBuilder
from wheelgraph.audit.omissions import has_unlocked, omissions
from wheelgraph.audit.sarif import as_sarif
from wheelgraph.install.policy import policy_in_force
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.projects.project import Project
from wheelgraph.runtime.budget import running_budget
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.types.audit import AuditOptions, ProjectChoice, RequirementsAudit


class AuditService:
    """Audits the files of projects."""

    def __init__(self, projects: ProjectReader) -> None:
        self._projects = projects

    async def audit(
        self, context: Context, request: ProjectRequest, options: AuditOptions
    ) -> RequirementsAudit:
        read = partial(self._projects.read, request, is_audit=True)
        async with running_budget().large_job():
            whole = project = await read(None if options.is_for_any_machine else options.target)
            options = options._replace(policy=policy_in_force(context, whole, options.policy))
            # An audit for any machine needs its target only to resolve.
            if options.is_for_any_machine and options.resolves and has_unlocked(whole):
                project = await read(options.target)
                for each in project.installations:
                    each.skipped = [item for item in each.skipped if item.may_install]
            elif options.is_for_any_machine:
                options = options._replace(target=None)
            made, *others = [await _build(context, e, options) for e in project.installations]
            if project is not whole:
                anywhere = options._replace(target=None)
                others += [await _build(context, each, anywhere) for each in whole.installations]
            if others:
                await made.merge_with(others)
            made.report_nothing_to_check(whole)
        return RequirementsAudit(
            context=context,
            policy=options.policy,
            entries=made.entries,
            extras=_choices(whole.extras),
            groups=_choices(whole.groups),
            find_skipped=made.find_skipped,
            left_out=list(omissions(whole, options)),
            paths=[each.path for each in request.files],
        )

    async def sarif(self, audit: RequirementsAudit) -> str:
        return await as_sarif(audit)

    async def cyclonedx(self, audit: RequirementsAudit) -> str:
        return await as_cyclonedx(audit)


def _choices(chosen: dict[str, bool]) -> list[ProjectChoice]:
    return [ProjectChoice(name=name, is_chosen=chosen[name]) for name in sorted(chosen)]


async def _build(context: Context, project: Project, options: AuditOptions) -> AuditBuilder:
    made = AuditBuilder(context, project, options.target, options.policy)
    if options.target is not None and options.resolves:
        await made.add_all(await made.resolve(options.target))
    else:
        await made.add_all({})
        made.report_unused_constraints()
    return made
