"""The core metadata that authors declare, and the values derived from it."""

import re
from dataclasses import dataclass
from functools import cached_property

from packaging.utils import canonicalize_name

from wheelgraph_schema.model import licenses
from wheelgraph_schema.model.contacts import Contact, read_contacts
from wheelgraph_schema.model.dependencies import Dependency, read_dependency
from wheelgraph_schema.model.links import Link, documentation_url, read_links

_KEYWORD_SEPARATOR = re.compile(r"[,\n]")


@dataclass(frozen=True, eq=False)
class Metadata:
    """A release's or a wheel's core metadata. Derived values are computed on first use."""

    summary: str | None = None
    description: str | None = None
    description_content_type: str | None = None
    license_expression: str | None = None
    license_text: str | None = None
    license_files: tuple[str, ...] | None = None
    author: str | None = None
    author_email: str | None = None
    maintainer: str | None = None
    maintainer_email: str | None = None
    keywords_text: str | None = None
    classifiers: tuple[str, ...] | None = None
    addresses: tuple[tuple[str, str], ...] | None = None
    hosted_docs_url: str | None = None
    """Where PyPI once hosted its documentation. That copy is years old, if it is still there."""
    requires_python: str | None = None
    provides_extra: tuple[str, ...] | None = None
    requires_dist: tuple[str, ...] | None = None
    dynamic: tuple[str, ...] | None = None
    """The fields that a build from source may fill otherwise (PEP 643)."""

    @cached_property
    def inferred_license_expression(self) -> str | None:
        return self.license_expression or licenses.infer_expression(
            self.license_text, self.classifiers or ()
        )

    @cached_property
    def license_name(self) -> str | None:
        expression = self.inferred_license_expression
        return expression or licenses.display_name(self.license_text, self.classifiers or ())

    @cached_property
    def authors(self) -> tuple[Contact, ...] | None:
        return read_contacts(self.author, self.author_email) or None

    @cached_property
    def maintainers(self) -> tuple[Contact, ...] | None:
        return read_contacts(self.maintainer, self.maintainer_email) or None

    @cached_property
    def keywords(self) -> tuple[str, ...] | None:
        text = self.keywords_text or ""
        words = _KEYWORD_SEPARATOR.split(text) if "," in text else text.split()
        return tuple(dict.fromkeys(filter(None, map(str.strip, words)))) or None

    @cached_property
    def links(self) -> tuple[Link, ...] | None:
        if self.addresses is None:
            return None
        links = read_links(self.addresses)
        if documentation_url(links) is None:
            links += read_links([("Documentation", self.hosted_docs_url)])
        return links

    @cached_property
    def dependencies(self) -> tuple[Dependency, ...] | None:
        if self.requires_dist is None:
            return None
        return tuple(map(read_dependency, self.requires_dist))

    def extras(self, dependencies: tuple[Dependency, ...] | None) -> list[str] | None:
        """The names of the extras. Older metadata lists none, so markers are read for them too."""
        if self.provides_extra is None and dependencies is None:
            return None
        declared = map(canonicalize_name, self.provides_extra or ())
        return sorted({*declared, *(e for d in dependencies or () for e in d.for_extras)})


NO_METADATA = Metadata()
