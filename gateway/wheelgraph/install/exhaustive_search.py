"""A search that finds a solution or proves that there is none, by learning from each conflict."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelgraph.install.provider import Provider
from wheelgraph.install.ranges import Intersection
from wheelgraph.install.requirements import Pin, Requirement
from wheelgraph.install.rounds import Rounds
from wheelgraph.install.state import Criterion
from wheelgraph.install.versions import Bits
from wheelgraph.runtime.work import checkpoint
from wheelgraph_schema.model.names import Name

_ANY: Bits = -1
"""Any version, or none. A negative set also holds the case that the package is not installed."""

Incompatibility = dict[str, Bits]
"""Sets of versions, by identifier, such that no solution is in all of them at once."""


class _Step(NamedTuple):
    """A narrowing of what is possible for one identifier."""

    identifier: str
    before: Bits
    reason: Incompatibility | None
    """What forced it. None if it was a choice."""


class ExhaustiveSearch:
    """A conflict-driven search, which backjumps to the last choice behind each conflict.

    A version is only ever ruled out by an incompatibility, and each of those is a fact from the
    sources or follows from two others. So if no choice is behind a conflict, nothing fits.

    A prerelease or a yanked release is *admitted* when the ranges on its package allow such a
    release, as `==` does. That is checked last, since any pin may bring such a range.
    """

    def __init__(
        self, provider: Provider, asked: Sequence[Requirement], first: Iterable[str] = ()
    ) -> None:
        self._provider = provider
        self._asked = asked
        self._possible: defaultdict[str, Bits] = defaultdict(lambda: _ANY)
        self._steps: list[_Step] = []
        self._pins: dict[str, Pin] = {}
        self._unpinned: dict[str, None] = {}
        """The identifiers that must be installed and have no pin yet."""
        self._needs: dict[str, Requirement] = {}
        """The first requirement on each identifier, for its name and extras."""
        self._ranges: defaultdict[Name, list[Intersection]] = defaultdict(list)
        """A stack for each package, whose top is what the request and the pins ask of it."""
        self._learned: defaultdict[Pin, list[Incompatibility]] = defaultdict(list)
        self._conflicts = Counter(first)
        """Those with the most conflicts are pinned first, and `first` starts with one each."""
        self._reasons: list[Incompatibility] = []
        """The incompatibilities behind the latest conflict."""
        self.blamed: Sequence[Requirement] = ()
        """The requirements of the request that the proof rests on, if it singles any out."""
        self.unadmitted: Pin | None = None
        """A prerelease or a yanked release that would fit, if only a range let it in."""

    async def run(self, rounds: Rounds) -> list[Pin] | None:
        """The pins of a solution, or None if there is none."""
        facts = await self._incompatibilities(self._asked, None)
        self._push_ranges(self._asked)
        # As in pip and uv, no dependency can let in what the request's own ranges leave out.
        for name in dict.fromkeys(need.name for need in self._asked):
            as_asked = Criterion(name, (), searched=self._ranges[name][-1:])
            if not await self._provider.first_match(as_asked):
                return None
        conflict = self._apply(facts)
        while conflict is None or await self._step_back(conflict):
            await checkpoint()
            if self._unpinned:
                identifier = max(self._unpinned, key=self._conflicts.__getitem__)
                conflict = await self._pin(self._needs[identifier])
                if conflict is None and identifier in self._pins:
                    rounds.spend()
                continue
            pins = self._provider.needed_pins(self._asked, self._pins)
            assert pins is not None  # Each pin has narrowed what it needs.
            if (conflict := await self._check_admission(pins)) is None:
                return pins
            rounds.spend(len(pins))  # The check has gone over each of them again.
        # A proof that no range admits a release uses every line of the request, so none stands out.
        used = set() if self.unadmitted else set(map(id, self._reasons))
        self.blamed = [n for n, fact in zip(self._asked, facts, strict=True) if id(fact) in used]
        return None

    async def _pin(self, need: Requirement) -> Incompatibility | None:
        """Pins the best version that is still possible. It gives the conflict, if one follows."""
        identifier, name, provider = need.identifier, need.name, self._provider
        if unlike := self._possible[identifier] & ~self._possible[name]:
            # `name[extra]` has the version of `name`.
            return self._apply([{identifier: unlike, name: self._possible[name]}])
        possible, ranges = self._possible[identifier], self._ranges[name][-1:]
        criterion = Criterion(name, need.extras, searched=ranges, ruled_out=~possible)
        pin = await provider.first_match(criterion)
        if pin is None:
            # A later pin may let in a prerelease or a yanked release, so those are tried too.
            versions = await provider.versions(name)
            version = next(versions.descending(possible))
            if (candidate := await provider.candidate(name, version)) is None:
                return self._apply([{identifier: versions.bit_of(version)}])
            pin = provider.pin(candidate, need.extras)
        needs, bit = await provider.dependencies(pin), pin.candidate.bit
        self._pins[identifier] = pin
        self._narrow(identifier, bit, None)
        facts = await self._incompatibilities(needs, pin)
        self._push_ranges(needs)
        return self._apply([*facts, *self._learned[pin]])

    async def _incompatibilities(
        self, needs: Iterable[Requirement], pin: Pin | None
    ) -> list[Incompatibility]:
        """An incompatibility for each need: whoever has it, with no version in its range."""
        found = []
        for need in needs:
            await checkpoint()
            self._needs.setdefault(need.identifier, need)
            parent = {pin.identifier: self._provider.versions_with_need(pin, need)} if pin else {}
            allowed = self._provider.allowed(need, await self._provider.versions(need.name))
            found.append(parent | {need.identifier: parent.get(need.identifier, _ANY) & ~allowed})
        return found

    def _push_ranges(self, needs: Iterable[Requirement]) -> None:
        for need in needs:
            stack, versions = self._ranges[need.name], self._provider.known_versions[need.name]
            stack.append(Intersection(versions, need.range, stack[-1] if stack else None))

    def _apply(self, incompatibilities: Iterable[Incompatibility]) -> Incompatibility | None:
        """Unit propagation: where all of an incompatibility but one set holds, rules that set out.

        It stops at the first that holds in full, and gives that as the conflict.
        """
        possible = self._possible
        for each in incompatibilities:
            match [identifier for identifier, bits in each.items() if possible[identifier] & ~bits]:
                case []:
                    return each
                case [last] if possible[last] & each[last]:
                    self._narrow(last, possible[last] & ~each[last], each)
        return None

    def _narrow(self, identifier: str, bits: Bits, reason: Incompatibility | None) -> None:
        self._steps.append(_Step(identifier, self._possible[identifier], reason))
        self._set_possible(identifier, bits)

    def _set_possible(self, identifier: str, bits: Bits) -> None:
        self._possible[identifier] = bits
        if bits < 0 or identifier in self._pins:
            self._unpinned.pop(identifier, None)
        else:
            self._unpinned[identifier] = None

    async def _step_back(self, conflict: Incompatibility) -> bool:
        """Undoes the last choice behind a conflict, and rules it out. It fails if there is none."""
        self._reasons = [conflict]
        while self._steps:
            await checkpoint()
            identifier, before, reason = self._steps.pop()
            if reason is None:
                pin = self._pins.pop(identifier)
                for need in self._provider.known_dependencies[pin]:
                    self._ranges[need.name].pop()
                if identifier in conflict and conflict not in self._learned[pin]:
                    self._learned[pin].append(conflict)
            self._set_possible(identifier, before)
            if not before & ~conflict.get(identifier, _ANY):
                continue  # The conflict stands without this step.
            self._conflicts[identifier] += 1
            if reason is None:
                self._apply([conflict])
                return True
            self._reasons.append(reason)
            conflict = _combine(conflict, reason, identifier)
        return False

    async def _check_admission(self, pins: Sequence[Pin]) -> Incompatibility | None:
        """The conflict of the first pin that is not admitted, if there is one."""
        provider, needs_of = self._provider, self._provider.known_dependencies
        ranges: dict[Name, Intersection] = {}
        for need in [*self._asked, *(need for pin in pins for need in needs_of[pin])]:
            if need.range.exactly is None:
                versions = provider.known_versions[need.name]
                ranges[need.name] = Intersection(versions, need.range, ranges.get(need.name))
        for pin in pins:
            await checkpoint()
            name = pin.candidate.release.package_name
            only_pin = Criterion(name, (), searched=[ranges[name]], ruled_out=~pin.candidate.bit)
            if not pin.extras and not await provider.first_match(only_pin):
                self.unadmitted = pin
                return await self._admission_conflict(pins, pin, ranges[name])
        return None

    async def _admission_conflict(
        self, pins: Sequence[Pin], unadmitted: Pin, ranges: Intersection
    ) -> Incompatibility:
        """An incompatibility between an unadmitted pin and the releases that cannot admit it.

        Those are the releases that bring no further package, and no further range on it.
        """
        alike, known = {pin.identifier: 0 for pin in pins}, set(ranges)
        for pin, needs in self._provider.known_dependencies.items():
            await checkpoint()
            on_it = (need.range for need in needs if need.name == unadmitted.identifier)
            if (
                pin.identifier in alike
                and all(need.identifier in alike for need in needs)
                and all(each in known or each.exactly for each in on_it)
            ):
                alike[pin.identifier] |= pin.candidate.bit
        return alike | {unadmitted.identifier: unadmitted.candidate.bit}


def _combine(one: Incompatibility, other: Incompatibility, pivot: str) -> Incompatibility:
    """The incompatibility that follows from two others, by joining their sets for `pivot`."""
    combined = one | {key: bits & one.get(key, _ANY) for key, bits in other.items()}
    combined[pivot] = one[pivot] | other[pivot]
    return {key: bits for key, bits in combined.items() if bits != _ANY}
