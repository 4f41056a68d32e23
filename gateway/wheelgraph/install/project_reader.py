"""Reads projects for requests: a small one at once, and a larger one in a child process."""

from functools import partial

from wheelgraph.projects.formats import parse_file_once
from wheelgraph.projects.project import Project, index_name_in
from wheelgraph.projects.reader import read_project
from wheelgraph.projects.scope import Scope
from wheelgraph.runtime import child, sizes
from wheelgraph.runtime.budget import running_budget
from wheelgraph.runtime.process_pool import ProcessPool
from wheelgraph.runtime.processes import TIMEOUT, ChildEndedError
from wheelgraph.settings import MIB
from wheelgraph.sources.registry import Registry
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target

_READ_PROJECT = "wheelgraph.projects.reader:read_project"
_QUICK_TO_READ = 8 * 1024
_CHARACTERS_PER_FILE = 100  # Even an empty one takes about as long to read as these.


class ProjectReader:
    """Runs `read_project`. Without `processes`, as in a command, it reads any size at once."""

    def __init__(self, registry: Registry, processes: ProcessPool | None) -> None:
        self._registry = registry
        self._processes = processes
        self._names: dict[bool, dict[str, str]] = {}

    async def read(
        self,
        request: ProjectRequest,
        target: Target | None,
        *,
        is_audit: bool = False,
        is_upgrade: bool = False,
    ) -> Project:
        budget, files = running_budget(), request.files
        most = budget.settings.max_list_size
        scope = partial(
            Scope, request, target, is_audit=is_audit, is_upgrade=is_upgrade, most_items=most
        )
        length = sum(len(path) + len(text) + _CHARACTERS_PER_FILE for path, text in files)
        budget.hold(length * sizes.CHARACTER_OF_A_PROJECT)
        await budget.checkpoint()
        if self._processes is None or length <= _QUICK_TO_READ:
            parse = parse_file_once if self._processes is None else None
            project = read_project(request, scope(partial(self._index_name, target)), parse)
        else:
            arguments = (request, scope(partial(index_name_in, self._index_names(target))))
            try:
                project = await self._processes.call(
                    _READ_PROJECT, *arguments, is_long=length > MIB
                )
            except ChildEndedError:
                bounds = f"{TIMEOUT:g} s and {child.MAX_MIB} MiB"
                problem = f"A file cannot be parsed within {bounds}."
                raise LimitExceededError(problem, "toml-parsing") from None
        parts = project.installations
        items = sum(
            len(each.requirements) + len(each.constraints) + len(each.skipped) for each in parts
        )
        budget.hold(items * sizes.REQUIREMENT)
        return project

    def _index_name(self, target: Target | None, address: str) -> str | None:
        return index_name_in(self._index_names(target), address)

    def _index_names(self, target: Target | None) -> dict[str, str]:
        """The indexes whose files a plan for the target sees. The first call is slow."""
        with_piwheels = target is None or target.uses_piwheels
        if with_piwheels not in self._names:
            self._names[with_piwheels] = self._registry.index_names(with_piwheels=with_piwheels)
        return self._names[with_piwheels]
