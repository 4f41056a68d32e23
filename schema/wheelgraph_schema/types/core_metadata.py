"""What authors declare, shared by Package and Release."""

from collections.abc import Sequence
from typing import Protocol

import strawberry
from msgspec import Struct

from wheelgraph_schema.context import Context, Service
from wheelgraph_schema.model import links as link_rules
from wheelgraph_schema.model.contacts import Contact
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.links import Link
from wheelgraph_schema.model.metadata import Metadata
from wheelgraph_schema.types.declare import Info, field, resolver, struct
from wheelgraph_schema.types.dependency import (
    ExtrasArgument,
    MarkerTargetArgument,
    PackageDependency,
    select_dependencies,
)

SUMMARY = "One line about it. PyPI's; on a Package, piwheels' copy where PyPI has none to give."


class Renderer(Protocol):
    """The renderer of descriptions."""

    async def html_of(self, metadata: Metadata) -> str | None:
        """The description as safe HTML, or None if there is none."""


RENDERER: Service[Renderer] = Service("renderer")


@strawberry.type(description="A person or a team. At least one of the fields is set.")
class PackageContact:
    """The fields of the model's `Contact` record."""

    name: str | None = field("As published.")
    email: str | None = field("Beside a name only where it is clear whose it is.")


@strawberry.type(description="A link that the authors gave.")
class ProjectLink:
    """The fields of the model's `Link` record."""

    label: str = field("In the authors' words, such as Changelog.")
    url: str = field("Absolute, http(s).")


@struct(
    strawberry.interface,
    description="What the authors declared. On a Package it is its latest release's; "
    "on a Release, that release's own.",
)
class CoreMetadata(Struct):
    """The fields that follow from the four methods that Package and Release each implement."""

    __match_args__ = ()

    async def metadata(self) -> Metadata:
        raise NotImplementedError

    async def find_requires_python(self) -> str | None:
        raise NotImplementedError

    async def find_dependencies(self) -> tuple[Dependency, ...] | None:
        raise NotImplementedError

    async def find_dependency_names(self) -> Sequence[str] | None:
        raise NotImplementedError

    @resolver(SUMMARY)
    async def summary(self) -> str | None:
        return (await self.metadata()).summary

    @resolver("The README, unrendered.")
    async def description(self) -> str | None:
        return (await self.metadata()).description

    @resolver("The media type of `description`, such as text/markdown.")
    async def description_content_type(self) -> str | None:
        return (await self.metadata()).description_content_type

    @resolver(
        "The description rendered from Markdown, reStructuredText or plain text, "
        "safe to put in a page."
    )
    async def description_html(self, info: Info) -> str | None:
        return await info.context.service(RENDERER).html_of(await self.metadata())

    @resolver("The SPDX expression that the authors declared.")
    async def license_expression(self) -> str | None:
        return (await self.metadata()).license_expression

    @resolver(
        "The declared one, else one derived where the licence's name or classifiers leave no doubt."
    )
    async def inferred_license_expression(self) -> str | None:
        return (await self.metadata()).inferred_license_expression

    @resolver("A short name for display, never a whole licence text.")
    async def license_name(self) -> str | None:
        return (await self.metadata()).license_name

    @resolver("The `license` field as published.")
    async def license_text(self) -> str | None:
        return (await self.metadata()).license_text

    @resolver("The paths of the licence files inside its archives.")
    async def license_files(self) -> Sequence[str] | None:
        return (await self.metadata()).license_files

    @resolver("From the author and author e-mail fields.", list[PackageContact] | None)
    async def authors(self) -> Sequence[Contact] | None:
        return (await self.metadata()).authors

    @resolver("From the maintainer and maintainer e-mail fields.", list[PackageContact] | None)
    async def maintainers(self) -> Sequence[Contact] | None:
        return (await self.metadata()).maintainers

    @resolver("Split at commas, or at spaces when there is no comma.")
    async def keywords(self) -> Sequence[str] | None:
        return (await self.metadata()).keywords

    @resolver("Trove classifiers, as published.")
    async def classifiers(self) -> Sequence[str] | None:
        return (await self.metadata()).classifiers

    @resolver(
        "Every http(s) link that the authors gave, one for each label, "
        "home page and download address included.",
        list[ProjectLink] | None,
    )
    async def links(self) -> Sequence[Link] | None:
        return (await self.metadata()).links

    @resolver("The link labelled as the home page.")
    async def homepage_url(self) -> str | None:
        return link_rules.homepage_url((await self.metadata()).links or ())

    @resolver("The link labelled as the source, else the repository that another link points into.")
    async def repository_url(self) -> str | None:
        return link_rules.repository_url((await self.metadata()).links or ())

    @resolver("The link labelled as the documentation.")
    async def documentation_url(self) -> str | None:
        return link_rules.documentation_url((await self.metadata()).links or ())

    @resolver("The link labelled as the changelog, else as the release notes.")
    async def changelog_url(self) -> str | None:
        return link_rules.changelog_url((await self.metadata()).links or ())

    @resolver("The link labelled as the issue tracker.")
    async def issues_url(self) -> str | None:
        return link_rules.issues_url((await self.metadata()).links or ())

    @resolver("The Python versions it supports, as published, even when that is not PEP 440.")
    async def requires_python(self) -> str | None:
        return await self.find_requires_python()

    @resolver("Normalized names of the extras on offer, sorted.")
    async def extras(self, info: Info) -> list[str] | None:
        return await self.find_extras(info.context)

    async def find_extras(self, context: Context) -> list[str] | None:
        metadata = await self.metadata()
        await context.checkpoint()
        if metadata.provides_extra is None:
            return metadata.extras(await self.find_dependencies())
        return metadata.extras(metadata.dependencies)

    @resolver(
        "Without arguments, all that is declared. "
        "Null when no source knows, as for many source-only releases.",
        list[PackageDependency] | None,
    )
    async def dependencies(
        self,
        info: Info,
        extras: ExtrasArgument = None,
        target: MarkerTargetArgument = None,
    ) -> Sequence[Dependency] | None:
        return await select_dependencies(info.context, self.find_dependencies, extras, target)

    @resolver(
        "Normalized names of what it may need with no extras, sorted. "
        "piwheels can know these when `dependencies` is null.",
    )
    async def dependency_names(self) -> Sequence[str] | None:
        return await self.find_dependency_names()
