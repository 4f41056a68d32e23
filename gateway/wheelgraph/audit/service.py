"""The service behind `auditRequirements` and `auditProject`."""

from wheelgraph.audit.entries import audit
from wheelgraph.install.project_reader import ProjectReader
from wheelgraph.runtime.budget import running_budget
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.types.audit import AuditOptions, RequirementsAudit


class AuditService:
    """Audits the files of projects."""

    def __init__(self, projects: ProjectReader) -> None:
        self._projects = projects

    async def audit(
        self, context: Context, request: ProjectRequest, options: AuditOptions
    ) -> RequirementsAudit:
        async with running_budget().large_job():
            project = await self._projects.read(request, options.target, is_audit=True)
            anywhere = None
            if options.is_for_any_machine and options.target is not None:
                anywhere = await self._projects.read(request, None, is_audit=True)
            return await audit(context, project, anywhere, options)
