"""One operation's reading of documents: each is fetched once, and does not change under it."""

import asyncio
from typing import Any

from wheelgraph.cache.documents import Answer, DocumentCache, Lease
from wheelgraph.catalog.budget import Budget
from wheelgraph.catalog.shortlist import Shortlist
from wheelgraph.sources.documents import Address, Kind
from wheelgraph_schema.catalog import PackageView
from wheelgraph_schema.model.enums import PYPI
from wheelgraph_schema.model.errors import UpstreamUnavailableError
from wheelgraph_schema.model.times import timestamp_at
from wheelgraph_schema.pending import Pending


class Reader:
    __slots__ = (
        "_answers",
        "_cache",
        "budget",
        "leases",
        "pace",
        "shortlist",
        "uses_piwheels",
        "warnings",
    )

    def __init__(
        self, cache: DocumentCache, shortlist: Shortlist, budget: Budget, uses_piwheels: bool
    ) -> None:
        self._cache = cache
        self._answers: dict[Address, Answer | asyncio.Future[Answer]] = {}
        self.shortlist = shortlist
        self.uses_piwheels = uses_piwheels
        self.budget = budget
        self.pace = budget.pace
        self.leases: list[Lease] = []
        self.warnings: dict[tuple[str, str, str], dict[str, str]] = {}

    def start(self, address: Address) -> "Answer | asyncio.Future[Answer]":
        """Begins to fetch a document unless it is at hand."""
        found = self._answers.get(address)
        if found is None:
            found = self._cache.fresh(address)
            if found is None:
                self.budget.count_fetch(address)
                found = self._cache.fetch(address, self.budget.owner)
            self._answers[address] = found
            if type(found) is Answer:
                self.leases.append(found.lease)
        return found

    def answer(self, address: Address, package: PackageView | None = None) -> Answer:
        found = self.start(address)
        if not isinstance(found, Answer):
            if not found.done():
                raise Pending(found, package)
            found = self._answers[address] = found.result()
            self.leases.append(found.lease)
        if found.failure is not None:
            self._warn(address, found)
        return found

    def read(self, address: Address, package: PackageView | None = None) -> Any:
        """The record, or None after a 404."""
        answer = self.answer(address, package)
        if answer.value is None and answer.failure is not None:
            raise UpstreamUnavailableError(address.source, address.name, answer.failure)
        if address.kind is Kind.PROJECT and address.source is PYPI:
            self.shortlist.add(address.name, answer)
        return answer.value

    def _warn(self, address: Address, answer: Answer) -> None:
        code = "SOURCE_UNAVAILABLE" if answer.value is None else "STALE"
        key = (address.name, address.source, code)
        if key not in self.warnings:
            message = UpstreamUnavailableError(
                address.source, address.name, answer.failure or ""
            ).message
            if answer.fetched_at is not None:
                message += f" This is its answer of {timestamp_at(round(answer.fetched_at))}."
            self.warnings[key] = {
                "code": code,
                "source": address.source.value,
                "package": address.name,
                "message": message,
            }
