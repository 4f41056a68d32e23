"""From requirements to a plan."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial

from resolvelib import ResolutionImpossible, ResolutionTooDeep

from wheelgraph.catalog.catalog import RequestCatalog
from wheelgraph.install.conflicts import conflicts_of, explain
from wheelgraph.install.demands import Candidate, Offer, applying, demands_of
from wheelgraph.install.notes import doubts_about, remarks_on
from wheelgraph.install.plan import Plan
from wheelgraph.install.scout import Scout
from wheelgraph.install.search import Search
from wheelgraph.install.shelf import Shelf
from wheelgraph.install.turns import Turns
from wheelgraph_schema.answers import Pick, Terms
from wheelgraph_schema.model.dependencies import Dependency, names_an_archive, read_dependency
from wheelgraph_schema.model.enums import WHEEL
from wheelgraph_schema.model.errors import BadInputError, LimitExceededError, quoted
from wheelgraph_schema.pending import settled


async def make_plan(catalog: RequestCatalog, requirements: Sequence[str], terms: Terms) -> Plan:
    budget, max_rounds = catalog.reader.budget, catalog.library.settings.max_resolution_rounds
    asked = []
    for text in requirements:
        await budget.breathe()
        asked += applying([_read_requirement(text)], terms.target)
    demands = list(demands_of(asked))
    shelf, turns = Shelf(catalog, terms), Turns(budget)
    scout = Scout(shelf, demands)
    search = Search(shelf, scout, turns, demands)
    try:
        scout.follow(demands)
        pins = await turns.run(partial(search.run, max_rounds))
    except ResolutionImpossible as impossible:
        causes = list(impossible.causes)
        explanation = await settled(partial(explain, shelf, causes))
        return Plan(terms.target, conflicts=conflicts_of(causes), explanation=explanation)
    except ResolutionTooDeep:
        contested = ", ".join(name for name, _ in search.contested.most_common(3))
        advice = f" Narrow the versions of {contested}, or of what needs them." if contested else ""
        raise LimitExceededError(
            f"The resolution took more than {max_rounds:,} steps.{advice}",
            "--max-resolution-rounds",
        ) from None
    finally:
        scout.stop()
    return await _solved(shelf, asked, pins)


def _read_requirement(text: str) -> Dependency:
    dependency = read_dependency(text)
    if dependency.is_direct_reference or names_an_archive(text):
        problem = "is an address or a file, and those are never read. Give a name and a range"
    elif not dependency.is_valid or dependency.name is None:
        problem = "is not a PEP 508 requirement"
    else:
        return dependency
    raise BadInputError("requirements", f"{quoted(text)} {problem}, such as flask[async]>=3,<4.")


async def _solved(shelf: Shelf, asked: Sequence[Dependency], pins: Sequence[Candidate]) -> Plan:
    target = shelf.terms.target
    extras_of: defaultdict[Offer, set[str]] = defaultdict(set)
    for pin in pins:
        extras_of[pin.offer].update(pin.extras)
    offers = sorted(extras_of, key=lambda offer: offer.release.package_name)
    notes = doubts_about("The request", asked, target, ())
    needed_by: defaultdict[str | None, dict[str, None]] = defaultdict(dict)
    in_doubt = set()
    for offer in offers:
        await shelf.catalog.reader.budget.breathe()
        name, declared = offer.release.package_name, shelf.known_declarations[offer]
        for dependency in applying(declared.dependencies, target, extras_of[offer]):
            if dependency.name != name:
                needed_by[dependency.name][name] = None
        if doubts := doubts_about(str(offer), declared.dependencies, target, extras_of[offer]):
            in_doubt.add(offer)
        notes += doubts + remarks_on(offer, declared, extras_of[offer])
    picks = [
        Pick(
            release=offer.release,
            file=offer.file,
            alternatives=offer.alternatives,
            extras=sorted(extras_of[offer]),
            required_by_names=list(needed_by[offer.release.package_name]),
            needs_build=offer.file.kind is not WHEEL,
            dependencies_known=offer not in in_doubt,
        )
        for offer in offers
    ]
    return Plan(target, picks, notes)
