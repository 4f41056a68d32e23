"""What a package's authors wrote about its releases on their code host."""

from collections.abc import Iterable
from datetime import timedelta
from typing import TYPE_CHECKING

import strawberry

from wheelgraph_schema.documents.catalog import PACKAGE_FACTS, RELEASE_NOTES, NotesPageKey
from wheelgraph_schema.model.errors import LimitExceededError
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.model.repositories import (
    RELEASED_TOGETHER,
    NotesPage,
    RepositoryAddress,
    TagNotes,
    choose_notes,
    time_between,
)
from wheelgraph_schema.model.versions import canonical_version, version_key
from wheelgraph_schema.types.core_metadata import RENDERER
from wheelgraph_schema.types.declare import Info, field, resolver
from wheelgraph_schema.types.repository import named_repository, repository_of

if TYPE_CHECKING:
    from wheelgraph_schema.types.package import Package
    from wheelgraph_schema.types.release import Release

PAGE_LIMIT = "release-notes-pages"

_MAX_PAGES = 10
_LONGEST_BEFORE_UPLOAD = timedelta(days=90)


@strawberry.type(
    description="What the authors wrote about a release, from ecosyste.ms, under CC BY-SA 4.0."
)
class ReleaseNotes:
    version: str = field("The release's, as the index spells it.")
    url: str | None = field("Their page on the code host.")
    text: str = field("In Markdown, as first published.")

    @resolver("Rendered and sanitized, as `descriptionHtml` is.")
    async def html(self, info: Info) -> str | None:
        markdown = Metadata(description=self.text, description_content_type="text/markdown")
        return await info.context.service(RENDERER).html_of(markdown)


async def notes_between(one: "Release", other: "Release", size: int) -> list[ReleaseNotes] | None:
    """The notes of the releases after the lower of two, up to the higher, from the highest down."""
    low, high = sorted(version_key(each.version)[:2] for each in (one, other))
    descending = reversed(await one.package.current_versions())
    versions = {canonical_version(v): v for v in descending if low < version_key(v)[:2] <= high}
    return await notes_of(one.package, versions.values(), size)


async def notes_of(
    package: "Package", versions: Iterable[str], size: int
) -> list[ReleaseNotes] | None:
    """The first `size` notes that these versions have. None if no repository is known."""
    if (address := await _listed_address(package)) is None:
        return None
    found: list[ReleaseNotes] = []
    for version in versions:
        if len(found) == size:
            break
        if (notes := await _find(package.listed(version), address)) and notes.text:
            found.append(ReleaseNotes(version=version, url=notes.url, text=notes.text))
    return found


async def _listed_address(package: "Package") -> RepositoryAddress | None:
    """The address under which the source lists the releases of a package's repository."""
    loader = package.context.loader
    loader.check_enabled(RELEASE_NOTES, NotesPageKey(package.name, RepositoryAddress("", ""), 1))
    if (named := await named_repository(package)) is None:
        return None
    if await _page(package, named.addresses[0], 1):
        return named.addresses[0]
    # The source does not always redirect from a former name, but the facts have the present one.
    known = await repository_of(package) if loader.is_enabled(PACKAGE_FACTS.source) else None
    return known.addresses[0] if known and await _page(package, known.addresses[0], 1) else None


async def _page(package: "Package", address: RepositoryAddress, number: int) -> NotesPage | None:
    key = NotesPageKey(package.name, address, number)
    return await package.context.loader.load(RELEASE_NOTES, key)


async def _find(release: "Release", address: RepositoryAddress) -> TagNotes | None:
    """A release's notes. Pages are read until they are too old to hold them or a better match."""
    uploaded_at, has_name = await release.published_at(), address.name == release.package_name
    candidates: list[TagNotes] = []
    for number in range(1, _MAX_PAGES + 1):
        page = await _page(release.package, address, number)
        assert page is not None  # The first was found, and a 404 for another is a failure.
        address = page.repository  # A redirect loses the page's number.
        candidates += page.by_version.get(canonical_version(release.version), ())
        notes = choose_notes(candidates, uploaded_at, has_repositorys_name=has_name)
        if uploaded_at and page.oldest:
            margin = RELEASED_TOGETHER if notes else _LONGEST_BEFORE_UPLOAD
            is_settled = time_between(page.oldest, uploaded_at) > margin
        else:
            is_settled = notes is not None
        if is_settled or page.is_last:
            return notes
    if notes is None:
        problem = f"The notes of {release.package_name} {release.version} may lie beyond the"
        raise LimitExceededError(f"{problem} {_MAX_PAGES} pages that are read.", PAGE_LIMIT)
    return notes
