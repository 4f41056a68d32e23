"""Fetches ahead of the search, which asks for one document at a time.

It follows every requirement to its likeliest release at once, so a cold resolution waits about
once for each level of the tree. It only guesses: what fails here fails again if it is needed.
"""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import Any

from wheelgraph.install.demands import PYTHON, Demand, Extras, Offer, applying, demands_of
from wheelgraph.install.shelf import Shelf, matching
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.errors import WheelgraphError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.pending import Pending

_MOST_RELEASES_AHEAD = 16

Errand = Callable[[], object]


class Scout:
    def __init__(self, shelf: Shelf, asked: Sequence[Demand]) -> None:
        self._shelf = shelf
        self._asked: defaultdict[Name, list[Demand]] = defaultdict(list)
        for demand in asked:
            self._asked[demand.name].append(demand)
        self._errands: deque[Errand] = deque()
        self._seen: set[object] = set()
        self._tries: Counter[Name] = Counter()
        self._is_resting = self._has_stopped = False

    def follow(self, demands: Iterable[Demand]) -> None:
        self._queue(demands)
        self._work()

    def expect_backtracking(self, offer: Offer, demands: Sequence[Demand]) -> None:
        """The more releases of a package the search has tried, the more are fetched ahead."""
        name = offer.release.package_name
        self._tries[name] += 1
        count = min(2 * (self._tries[name] - 1), _MOST_RELEASES_AHEAD)

        def look_below() -> None:
            offers = self._offers(name, demands)
            if offer in offers:  # Leaves the iterator just past it.
                for lower in list(islice(offers, count)):
                    self._errands.append(partial(self._shelf.declared, lower))

        if count:
            self._errands.append(look_below)
            self._work()

    def stop(self) -> None:
        self._has_stopped = True
        self._errands.clear()

    def _queue(self, demands: Iterable[Demand]) -> None:
        for demand in demands:
            key = (demand.identifier, demand.declared and demand.declared.specifier)
            if demand.exactly is None and demand.name != PYTHON and key not in self._seen:
                self._seen.add(key)
                self._errands.append(partial(self._find, demand))

    def _offers(self, name: Name, demands: Sequence[Demand]) -> Iterable[Offer]:
        return matching(self._shelf.versions(name), demands, partial(self._shelf.offer, name))

    def _find(self, demand: Demand) -> None:
        demands = [*self._asked.get(demand.name, ()), demand]
        offer = next(iter(self._offers(demand.name, demands)), None)
        if offer is not None and (offer, demand.extras) not in self._seen:
            self._seen.add((offer, demand.extras))
            self._errands.append(partial(self._open, offer, demand.extras))

    def _open(self, offer: Offer, extras: Extras) -> None:
        try:
            self._queue_dependencies(self._shelf.declared(offer).dependencies, extras)
        except Pending:
            # The project's document has the latest release's, which are nearly always the file's.
            project = self._shelf.catalog.package(offer.release.package_name).project()
            if project and project.latest and project.latest.version == offer.release.version:
                self._queue_dependencies(project.latest.metadata.dependencies, extras)
            raise

    def _queue_dependencies(self, declared: Sequence[Dependency] | None, extras: Extras) -> None:
        self._queue(demands_of(applying(declared, self._shelf.terms.target, extras)))

    def _work(self) -> None:
        while self._errands and not self._is_resting and not self._has_stopped:
            try:
                self._shelf.catalog.pace()
            except Pending as pending:
                self._is_resting = True
                pending.ready.add_done_callback(self._wake)
            else:
                self._run(self._errands.popleft())

    def _run(self, errand: Errand) -> None:
        warnings = self._shelf.catalog.reader.warnings
        earlier = len(warnings)
        try:
            errand()
        except Pending as pending:
            pending.ready.add_done_callback(partial(self._retry, errand))
        except WheelgraphError:
            # Nobody needs to hear of the outage of a package that was only a guess.
            for key in list(islice(warnings, earlier, None)):
                if warnings[key]["code"] == "SOURCE_UNAVAILABLE":
                    del warnings[key]

    def _wake(self, _future: Any) -> None:
        self._is_resting = False
        self._work()

    def _retry(self, errand: Errand, _future: Any) -> None:
        self._errands.append(errand)
        self._work()
