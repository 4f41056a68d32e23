"""Makes an audit's entries. Each field of an entry fetches what it needs when it is asked for."""

import asyncio
from functools import partial

from wheelgraph.audit.items import Listed
from wheelgraph.audit.reading import read_items
from wheelgraph_schema.context import Context
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_specifier
from wheelgraph_schema.types.audit import RequirementsAudit, RequirementsAuditEntry
from wheelgraph_schema.types.package import Package

_LARGE_ENOUGH_FOR_A_THREAD = 2048


async def read_audit(
    context: Context, text: str, target: Target | None, limit: int
) -> RequirementsAudit:
    read = partial(read_items, text, target, limit + 1)
    await context.checkpoint()
    items = await asyncio.to_thread(read) if len(text) > _LARGE_ENOUGH_FOR_A_THREAD else read()
    if len(items) > limit:
        raise LimitExceededError(f"`text` has more than {limit:,} requirements.", "--max-list-size")
    entries = [
        RequirementsAuditEntry(
            subject=Package(item.name, context),
            specifier=read_specifier(item.dependency.specifier),
            target=target,
            line=item.line,
            requirement=item.dependency.requirement,
            name=item.name,
            version=item.version,
        )
        for item in items
        if isinstance(item, Listed)
    ]
    skipped = [item for item in items if not isinstance(item, Listed)]
    return RequirementsAudit(entries=entries, skipped=skipped)
