"""Makes an audit's entries. Each field of an entry fetches what it needs when it is asked for."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

from wheelgraph.audit import toml
from wheelgraph.audit.items import Listed
from wheelgraph.audit.reading import read_items
from wheelgraph.budget import Budget
from wheelgraph.scheduling import processes
from wheelgraph.scheduling.child import MAX_MIB
from wheelgraph.scheduling.fair_queue import Waiters
from wheelgraph.settings import MIB
from wheelgraph.thread_bridge import ThreadBridge
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_specifier
from wheelgraph_schema.types.audit import RequirementsAudit, RequirementsAuditEntry
from wheelgraph_schema.types.package import Package

_QUICK_TO_PARSE = 8 * 1024
_BYTES_PER_ITEM = 1000
_COPIES_OF_THE_TEXT = 2


class AuditReader:
    """Reads the texts of audits in turns with other work. Long TOML goes to child processes."""

    def __init__(self) -> None:
        self._processes = processes.ProcessPool(Path(toml.__file__), "parse_toml_in_child", MIB)

    async def read(
        self, context: Context, budget: Budget, text: str, target: Target | None
    ) -> RequirementsAudit:
        bridge, limit = ThreadBridge(budget), budget.settings.max_list_size

        def parse_toml(text: str) -> dict[str, Any] | str:
            if len(text) <= _QUICK_TO_PARSE:
                return toml.parse_toml(text)
            return bridge.call(partial(self._parse_in_child, text, budget))

        def read() -> RequirementsAudit:
            items = read_items(text, target, limit + 1, bridge.checkpoint, parse_toml)
            if len(items) > limit:
                problem = f"`text` has more than {limit:,} requirements."
                raise LimitExceededError(problem, "--max-list-size")
            entries = []
            for item in items:
                bridge.checkpoint()
                if isinstance(item, Listed):
                    entries.append(_entry_of(item, context, target))
            skipped = [item for item in items if not isinstance(item, Listed)]
            return RequirementsAudit(entries=entries, skipped=skipped)

        bridge.held += sys.getsizeof(text) * _COPIES_OF_THE_TEXT
        audit = await bridge.run(read)
        budget.hold((len(audit.entries) + len(audit.skipped)) * _BYTES_PER_ITEM)
        return audit

    async def _parse_in_child(self, text: str, budget: Budget) -> dict[str, Any] | str:
        waiters = Waiters(budget.owner)
        parsed: dict[str, Any] | str | None = await self._processes.call(waiters, text)
        if parsed is None:
            problem = f"`text` cannot be parsed within {processes.TIMEOUT:g} s and {MAX_MIB} MiB."
            raise LimitExceededError(problem, "toml-parsing")
        return parsed

    def close(self) -> None:
        self._processes.close()


def _entry_of(item: Listed, context: Context, target: Target | None) -> RequirementsAuditEntry:
    return RequirementsAuditEntry(
        subject=Package(item.name, context),
        specifier=read_specifier(item.dependency.specifier),
        target=target,
        line=item.line,
        requirement=item.dependency.requirement,
        name=item.name,
        version=item.version,
    )
