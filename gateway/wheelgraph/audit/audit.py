"""An audit. Each field of an entry fetches what it needs when it is asked for."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, partial

from wheelgraph.audit.fixes import lowest_fix, standing_flaws
from wheelgraph.audit.items import Item, Listed
from wheelgraph.audit.reading import read_items
from wheelgraph.catalog.catalog import RequestCatalog
from wheelgraph_schema import choices
from wheelgraph_schema.answers import AuditEntryView, AuditView, Skipped
from wheelgraph_schema.catalog import PackageView, ReleaseView
from wheelgraph_schema.model.advisories import Vulnerability
from wheelgraph_schema.model.errors import LimitExceededError, UpstreamUnavailableError
from wheelgraph_schema.model.targets import Target
from wheelgraph_schema.model.versions import read_specifier, version_key
from wheelgraph_schema.pending import settled

_LARGE_ENOUGH_FOR_A_THREAD = 2048


async def start_audit(catalog: RequestCatalog, text: str, target: Target | None) -> "Audit":
    limit = catalog.library.settings.max_list_size
    read = partial(read_items, text, target, limit + 1)
    await catalog.reader.budget.breathe()
    items = await asyncio.to_thread(read) if len(text) > _LARGE_ENOUGH_FOR_A_THREAD else read()
    if len(items) > limit:
        raise LimitExceededError(f"`text` has more than {limit:,} requirements.", "--max-list-size")
    return Audit(catalog, items, target)


class Entry(AuditEntryView):
    def __init__(self, catalog: RequestCatalog, listed: Listed, target: Target | None) -> None:
        self.line, self.name, self.version = listed.line, listed.name, listed.version
        self.requirement = listed.dependency.requirement
        self._specifier = listed.dependency.specifier
        self._package = catalog.package(listed.name)
        self._pace = catalog.pace
        self._target = target

    @property
    def package(self) -> PackageView | None:
        return self._package if self._package.exists() else None

    @cached_property
    def release(self) -> ReleaseView | None:
        self._pace()
        if self.version is not None:
            return self._package.release(self.version)
        specifier, target = read_specifier(self._specifier), self._target
        installed = target and choices.best_match(self._package, specifier, target, or_source=True)
        return installed or choices.best_match(self._package, specifier)

    @property
    def is_outdated(self) -> bool | None:
        if self.release is None or (latest := self._package.latest()) is None:
            return None
        # Without the last part of the key, which tells equal versions apart by their spelling.
        return version_key(latest.version)[:2] > version_key(self.release.version)[:2]

    @property
    def vulnerabilities(self) -> Sequence[Vulnerability] | None:
        return standing_flaws(self.release) if self.release else None

    @property
    def fixed_release(self) -> ReleaseView | None:
        flaws = self.vulnerabilities
        return lowest_fix(self.release, flaws) if self.release and flaws else None

    @property
    def has_wheel(self) -> bool | None:
        if self._target is None or self.release is None:
            return None
        return choices.has_wheel(self.release, self._target)


class Audit(AuditView):
    entries: Sequence[Entry]

    def __init__(self, catalog: RequestCatalog, items: list[Item], target: Target | None) -> None:
        self._catalog = catalog
        self.entries = [Entry(catalog, item, target) for item in items if isinstance(item, Listed)]
        self.skipped = [item for item in items if isinstance(item, Skipped)]

    @property
    def vulnerable_count(self) -> int:
        return self._catalog.once(self, self._tally)[True]

    @property
    def unchecked_count(self) -> int:
        return self._catalog.once(self, self._tally)[None]

    async def _tally(self) -> Counter[bool | None]:
        checks = [asyncio.ensure_future(settled(partial(_is_vulnerable, e))) for e in self.entries]
        try:
            return Counter(await asyncio.gather(*checks))
        finally:
            for check in checks:
                check.cancel()


def _is_vulnerable(entry: Entry) -> bool | None:
    try:
        flaws = entry.vulnerabilities
    except UpstreamUnavailableError:
        return None
    return None if flaws is None else bool(flaws)
