"""Who stands behind a package and its files."""

from typing import TYPE_CHECKING

import strawberry

from wheelgraph_schema.model.enums import PYPI, PypiRole
from wheelgraph_schema.types.declare import field

if TYPE_CHECKING:
    from wheelgraph_schema.types.release import Release


@strawberry.type(description="A PyPI account with a role in a project.")
class PypiAccount:
    username: str = field("Its name on PyPI.")
    role: PypiRole = field("What it may do.")


@strawberry.type(description="The automated identity that published a file.")
class TrustedPublisher:
    kind: str = field("GitHub, GitLab, Google and so on, as PyPI names them.")
    repository: str | None = field("Such as pallets/flask.")
    workflow: str | None = field("The file that defines the publishing job.")
    environment: str | None = field("The deployment environment in which the job ran.")


@strawberry.type(description="What PyPI records of where a file came from (PEP 740).")
class FileProvenance:
    url: str = field("The attestations themselves, for those who wish to verify them.")
    publishers: list[TrustedPublisher] = field("One for each bundle of attestations.")


async def publishers_of(release: "Release") -> list[TrustedPublisher]:
    """Those of the first file with provenance, as one job publishes all of a release's files."""
    package = release.package
    files, page = await release.files_from(PYPI), await package.simple_page()
    if not files and await package.in_index(release.version):
        return []
    if page is None or page.listing is None or page.listing.find(release.version) is None:
        raise await release.not_given("publisher")
    if (file := next((f for f in files if f.filename in page.provenance_urls), None)) is None:
        return []
    if (provenance := await file.find_provenance(package.context)) is None:
        raise await release.not_given("publisher")
    return provenance.publishers
