"""Reads projects for requests: a small one at once, and a larger one in a child process."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar, TypeVarTuple, cast

from wheelgraph.projects.formats import parse_file_once
from wheelgraph.projects.project import Project, index_name_in
from wheelgraph.projects.reader import read_project
from wheelgraph.projects.scope import Scope
from wheelgraph.projects.selection import select_files
from wheelgraph.projects.typed_text import parse_requirements
from wheelgraph.runtime import child, sizes
from wheelgraph.runtime.budget import running_budget
from wheelgraph.runtime.process_pool import ProcessPool
from wheelgraph.runtime.processes import TIMEOUT, ChildEndedError
from wheelgraph.settings import MIB
from wheelgraph.sources.registry import Registry
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target

T = TypeVar("T")
Ts = TypeVarTuple("Ts")

_QUICK_TO_READ = 8 * 1024
_CHARACTERS_PER_FILE = 100  # Even an empty one takes about as long to read as these.
_CHARACTERS_PER_NAME = 20


def _length_of(request: ProjectRequest) -> int:
    return sum(len(path) + len(text) + _CHARACTERS_PER_FILE for path, text in request.files)


class ProjectReader:
    """The reader of projects and typed requirements. A command gives it no `processes`."""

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
        budget = running_budget()
        most = budget.settings.max_list_size
        scope = partial(
            Scope, request, target, is_audit=is_audit, is_upgrade=is_upgrade, most_items=most
        )
        length = _length_of(request)
        if self._is_read_here(length):
            parse = parse_file_once if self._processes is None else None
            index_name = partial(self._index_name, target)
        else:
            parse, index_name = None, partial(index_name_in, self._index_names(target))
        project = await self._run(length, read_project, request, scope(index_name), parse)
        parts = project.installations
        items = sum(
            len(each.requirements) + len(each.constraints) + len(each.skipped) for each in parts
        )
        budget.hold(items * sizes.REQUIREMENT)
        return project

    async def select_files(
        self, request: ProjectRequest, available: Sequence[str]
    ) -> tuple[list[str], list[str]]:
        length = _length_of(request) + sum(map(len, available))
        length += len(available) * _CHARACTERS_PER_NAME
        most = running_budget().settings.max_list_size
        return await self._run(length, select_files, request, available, most)

    async def parse_requirements(self, text: str) -> list[str]:
        most = running_budget().settings.max_list_size
        return await self._run(len(text), parse_requirements, text, most)

    def _is_read_here(self, length: int) -> bool:
        return self._processes is None or length <= _QUICK_TO_READ

    async def _run(self, length: int, read: Callable[[*Ts], T], *arguments: *Ts) -> T:
        """Calls a function that reads this many characters, and counts them against the request."""
        budget = running_budget()
        budget.hold(length * sizes.CHARACTER_OF_A_PROJECT)
        await budget.checkpoint()
        if self._is_read_here(length):
            return read(*arguments)
        assert self._processes is not None
        name = f"{read.__module__}:{read.__name__}"
        try:
            return cast(T, await self._processes.call(name, *arguments, is_long=length > MIB))
        except ChildEndedError:
            problem = f"A file cannot be parsed within {TIMEOUT:g} s and {child.MAX_MIB} MiB."
            raise LimitExceededError(problem, "toml-parsing") from None

    def _index_name(self, target: Target | None, address: str) -> str | None:
        return index_name_in(self._index_names(target), address)

    def _index_names(self, target: Target | None) -> dict[str, str]:
        """The indexes whose files a plan for the target sees. The first call is slow."""
        with_piwheels = target is None or target.uses_piwheels
        if with_piwheels not in self._names:
            self._names[with_piwheels] = self._registry.index_names(with_piwheels=with_piwheels)
        return self._names[with_piwheels]
