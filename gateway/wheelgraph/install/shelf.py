"""What the sources offer to one target. Read on the event loop: any method may raise `Pending`."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from wheelgraph.catalog.catalog import RequestCatalog
from wheelgraph.install.demands import Demand, Offer, in_range
from wheelgraph_schema.answers import Terms
from wheelgraph_schema.catalog import Need, ReleaseView
from wheelgraph_schema.choices import candidate_files
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.enums import PIWHEELS, PYPI
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.files import FileRecord
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.versions import is_prerelease


class Declared(NamedTuple):
    """What a file says of itself, as far as that can be learned without downloading it."""

    dependencies: Sequence[Dependency] | None
    requires_python: str | None = None
    extras: Sequence[str] = ()


class Shelf:
    """It remembers its answers, and the search looks at those before it asks."""

    def __init__(self, catalog: RequestCatalog, terms: Terms) -> None:
        self.catalog = catalog
        self.terms = terms
        self.known_versions: dict[Name, Sequence[str]] = {}
        self.known_offers: dict[tuple[Name, str], Offer | None] = {}
        self.known_declarations: dict[Offer, Declared] = {}

    def versions(self, name: Name) -> Sequence[str]:
        if name not in self.known_versions:
            package, uses_piwheels = self.catalog.package(name), self.terms.target.uses_piwheels
            if uses_piwheels:
                package.prefetch(Need.PIWHEELS)
            # PyPI is asked by name first, or piwheels' shorter list would hide its outage.
            is_listed = package.versions(PYPI) or uses_piwheels
            self.known_versions[name] = package.current_versions() if is_listed else ()
        return self.known_versions[name]

    def offer(self, name: Name, version: str) -> Offer | None:
        if (name, version) not in self.known_offers:
            self.catalog.pace()
            release = self.catalog.package(name).listed(version)
            files = [
                file for file in self.fitting_files(release) if self._is_in_time(release, file)
            ]
            best = self.terms.target.best_file(files)
            self.known_offers[name, version] = (
                Offer(release, best, files, bool(best.is_yanked or release.is_yanked))
                if best
                else None
            )
        return self.known_offers[name, version]

    def fitting_files(self, release: ReleaseView) -> list[FileRecord]:
        target = self.terms.target
        fits = target.can_use if self.terms.allows_source_builds else target.fits_wheel
        return list(filter(fits, candidate_files(release, target)))

    def _is_in_time(self, release: ReleaseView, file: FileRecord) -> bool:
        if self.terms.published_before is None:
            return True
        date = release.published_at if file.source is PIWHEELS else file.uploaded_at
        if date is None:
            raise BadInputError(
                "publishedBefore", f"{file.source.label} gives no date for {file.filename}."
            )
        return date <= self.terms.published_before

    def declared(self, offer: Offer) -> Declared:
        if offer not in self.known_declarations:
            self.catalog.pace()
            own = self.catalog.package(offer.file.package_name).wheel_metadata(offer.file)
            if own is None or own.dependencies is None:
                declared = Declared(offer.release.dependencies())
            else:
                declared = Declared(own.dependencies, own.requires_python, own.provides_extra or ())
            self.known_declarations[offer] = declared
        return self.known_declarations[offer]


def matching(
    ascending: Sequence[str],
    demands: Sequence[Demand],
    offer_of: Callable[[str], Offer | None],
) -> Iterator[Offer]:
    """The offers that pip would try, in its order."""
    wants_prereleases = any(demand.names_prerelease for demand in demands)
    is_pinned = any(demand.is_pinned for demand in demands)
    yanked: list[Offer] = []
    found_any = False
    # Prereleases count when a range names one, or when no final release could be taken at all.
    for finals_only in (not wants_prereleases, False):
        for version in in_range(ascending, demands):
            if (finals_only and is_prerelease(version)) or (offer := offer_of(version)) is None:
                continue
            if offer.is_yanked:
                yanked.append(offer)
            else:
                found_any = True
                yield offer
        if found_any or yanked or not finals_only:
            break
    if is_pinned and not found_any:
        yield from yanked
