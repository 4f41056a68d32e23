"""Reads projects in turns with other work."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wheelgraph.projects import parsing
from wheelgraph.runtime import processes
from wheelgraph.runtime.budget import Budget
from wheelgraph.runtime.child import MAX_MIB
from wheelgraph.runtime.fair_queue import Waiters
from wheelgraph.runtime.thread_bridge import ThreadBridge
from wheelgraph.settings import MIB
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.projects import ProjectRequest
from wheelgraph_schema.model.targets import Target

if TYPE_CHECKING:
    from wheelgraph.projects.project import Project, ServesIndex

_QUICK_TO_PARSE = 8 * 1024
_BYTES_PER_ITEM = 1000
_BYTES_PER_HASH = 200
_COPIES_OF_THE_TEXT = 2


class ProjectReader:
    """Reads each project in a thread that can pause. Long TOML and JSON go to child processes."""

    def __init__(self) -> None:
        self._processes = processes.ProcessPool(Path(parsing.__file__), "parse_in_child", MIB)

    async def read(
        self,
        budget: Budget,
        request: ProjectRequest,
        target: Target | None,
        serves_index: "ServesIndex",
        *,
        is_audit: bool,
    ) -> "Project":
        # Slow to import.
        from wheelgraph.projects.reader import read_project
        from wheelgraph.projects.scope import Scope

        bridge, most = ThreadBridge(budget), budget.settings.max_list_size
        scope = Scope(request, target, bridge.checkpoint, is_audit=is_audit, most_items=most)

        def parse(text: str) -> dict[str, Any] | str:
            if len(text) <= _QUICK_TO_PARSE:
                return parsing.parse(text)
            return bridge.call(partial(self._parse_in_child, text, budget))

        bridge.held += sum(sys.getsizeof(file.text) for file in request.files) * _COPIES_OF_THE_TEXT
        project = await bridge.run(partial(read_project, request.files, scope, serves_index, parse))
        listed = [*project.requirements, *project.constraints]
        budget.hold((len(listed) + len(project.skipped)) * _BYTES_PER_ITEM)
        budget.hold(sum(len(each.hashes) for each in listed) * _BYTES_PER_HASH)
        return project

    async def _parse_in_child(self, text: str, budget: Budget) -> dict[str, Any] | str:
        waiters = Waiters(budget.owner)
        parsed: dict[str, Any] | str | None = await self._processes.call(waiters, text)
        if parsed is None:
            problem = f"A file cannot be parsed within {processes.TIMEOUT:g} s and {MAX_MIB} MiB."
            raise LimitExceededError(problem, "toml-parsing")
        return parsed

    def close(self) -> None:
        self._processes.close()
