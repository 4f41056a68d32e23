"""What authors declare, shared by Package and Release."""

from collections.abc import Sequence

import strawberry
from strawberry import Parent

from wheelgraph_schema.catalog import Described
from wheelgraph_schema.declare import Info, field, object_type, resolver
from wheelgraph_schema.dependency import (
    ExtrasArgument,
    PackageDependency,
    TargetArgument,
    select_dependencies,
)
from wheelgraph_schema.model import links as link_rules
from wheelgraph_schema.model.contacts import Contact
from wheelgraph_schema.model.dependencies import Dependency
from wheelgraph_schema.model.links import Link


@object_type(Contact, description="A person or a team. At least one of the fields is set.")
class PackageContact:
    name: str | None = field("As published.")
    email: str | None = field("Beside a name only where it is clear whose it is.")


@object_type(Link, description="A link that the authors gave.")
class ProjectLink:
    label: str = field("In the authors' words, such as Changelog.")
    url: str = field("Absolute, http(s).")


@strawberry.interface(
    description="What the authors declared. On a Package it is its latest release's; "
    "on a Release, that release's own."
)
class CoreMetadata:
    @resolver(
        "One line about it. PyPI's; on a Package, piwheels' copy where PyPI has none to give.",
        bare=Described.summary,
    )
    @staticmethod
    def summary(root: Parent[Described]) -> str | None:
        return root.summary()

    @resolver("The README, unrendered.")
    @staticmethod
    def description(root: Parent[Described]) -> str | None:
        return root.metadata().description

    @resolver("The media type of `description`, such as text/markdown.")
    @staticmethod
    def description_content_type(root: Parent[Described]) -> str | None:
        return root.metadata().description_content_type

    @resolver(
        "The description rendered from Markdown, reStructuredText or plain text, "
        "safe to put in a page."
    )
    @staticmethod
    def description_html(root: Parent[Described], info: Info) -> str | None:
        return info.context.description_html(root.metadata())

    @resolver("The SPDX expression that the authors declared.")
    @staticmethod
    def license_expression(root: Parent[Described]) -> str | None:
        return root.metadata().license_expression

    @resolver(
        "The declared one, else one derived where the licence's name or classifiers leave no doubt."
    )
    @staticmethod
    def inferred_license_expression(root: Parent[Described]) -> str | None:
        return root.metadata().inferred_license_expression

    @resolver("A short name for display, never a whole licence text.")
    @staticmethod
    def license_name(root: Parent[Described]) -> str | None:
        return root.metadata().license_name

    @resolver("The `license` field as published.")
    @staticmethod
    def license_text(root: Parent[Described]) -> str | None:
        return root.metadata().license_text

    @resolver("The paths of the licence files inside its archives.", list[str] | None)
    @staticmethod
    def license_files(root: Parent[Described]) -> Sequence[str] | None:
        return root.metadata().license_files

    @resolver("From the author and author e-mail fields.", list[PackageContact] | None)
    @staticmethod
    def authors(root: Parent[Described]) -> Sequence[Contact] | None:
        return root.metadata().authors

    @resolver("From the maintainer and maintainer e-mail fields.", list[PackageContact] | None)
    @staticmethod
    def maintainers(root: Parent[Described]) -> Sequence[Contact] | None:
        return root.metadata().maintainers

    @resolver("Split at commas, or at spaces when there is no comma.", list[str] | None)
    @staticmethod
    def keywords(root: Parent[Described]) -> Sequence[str] | None:
        return root.metadata().keywords

    @resolver("Trove classifiers, as published.", list[str] | None)
    @staticmethod
    def classifiers(root: Parent[Described]) -> Sequence[str] | None:
        return root.metadata().classifiers

    @resolver(
        "Every http(s) link that the authors gave, one for each label, "
        "home page and download address included.",
        list[ProjectLink] | None,
    )
    @staticmethod
    def links(root: Parent[Described]) -> Sequence[Link] | None:
        return root.metadata().links

    @resolver("The link labelled as the home page.")
    @staticmethod
    def homepage_url(root: Parent[Described]) -> str | None:
        return link_rules.homepage_url(root.metadata().links or ())

    @resolver("The link labelled as the source, else the repository that another link points into.")
    @staticmethod
    def repository_url(root: Parent[Described]) -> str | None:
        return link_rules.repository_url(root.metadata().links or ())

    @resolver("The link labelled as the documentation.")
    @staticmethod
    def documentation_url(root: Parent[Described]) -> str | None:
        return link_rules.documentation_url(root.metadata().links or ())

    @resolver("The Python versions it supports, as published, even when that is not PEP 440.")
    @staticmethod
    def requires_python(root: Parent[Described]) -> str | None:
        return root.requires_python()

    @resolver("Normalized names of the extras on offer, sorted.")
    @staticmethod
    def extras(root: Parent[Described], info: Info) -> list[str] | None:
        info.context.pace()
        metadata = root.metadata()
        declared = metadata.provides_extra is not None
        return metadata.extras(metadata.dependencies if declared else root.dependencies())

    @resolver(
        "Without arguments, all that is declared. "
        "Null when no source knows, as for many source-only releases.",
        list[PackageDependency] | None,
    )
    @staticmethod
    def dependencies(
        root: Parent[Described],
        info: Info,
        extras: ExtrasArgument = None,
        target: TargetArgument = None,
    ) -> Sequence[Dependency] | None:
        return select_dependencies(info.context, root.dependencies, extras, target)

    @resolver(
        "Normalized names of what it may need with no extras, sorted. "
        "piwheels can know these when `dependencies` is null.",
        list[str] | None,
    )
    @staticmethod
    def dependency_names(root: Parent[Described], info: Info) -> Sequence[str] | None:
        info.context.pace()
        return root.dependency_names()
