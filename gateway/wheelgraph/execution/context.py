"""What resolvers get as `info.context`: the catalog, and what is built on top of it."""

import asyncio
from collections.abc import Sequence

from wheelgraph.audit.audit import start_audit
from wheelgraph.catalog.catalog import RequestCatalog
from wheelgraph.install.planning import make_plan
from wheelgraph_schema.answers import AuditView, PlanView, Terms
from wheelgraph_schema.model.targets import Target

_TASKS_AT_ONCE = 4
"""Resolutions and readings of a text in one operation. Each may hold a thread."""


class Context(RequestCatalog):
    # Made on first use: most operations neither resolve nor audit.
    __slots__ = ("_turns",)

    def _turn(self) -> asyncio.Semaphore:
        if not hasattr(self, "_turns"):
            self._turns = asyncio.Semaphore(_TASKS_AT_ONCE)
        return self._turns

    def resolve(self, requirements: Sequence[str], terms: Terms) -> PlanView:
        async def work() -> PlanView:
            async with self._turn():
                return await make_plan(self, requirements, terms)

        return self.once((PlanView, tuple(requirements), terms), work)

    def audit(self, text: str, target: Target | None) -> AuditView:
        async def work() -> AuditView:
            async with self._turn():
                return await start_audit(self, text, target)

        return self.once((AuditView, text, target), work)
