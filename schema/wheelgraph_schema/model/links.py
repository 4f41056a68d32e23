"""A project's links, and the rules that find its home page, documentation and repository."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from msgspec import Struct

from wheelgraph_schema.model.urls import safe_url

# PEP 753's well-known labels, then the usual strays, best first.
_HOMEPAGE = ("homepage", "home", "website", "project")
_DOCUMENTATION = ("documentation", "docs", "doc", "readthedocs")
_REPOSITORY = ("source", "repository", "sourcecode", "github", "code", "repo", "sources", "gitlab")

_FORGES = {"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}
_NOT_OWNERS = {"sponsors", "orgs", "users", "downloads"}
_PUNCTUATION = re.compile(r"[\W_]+")


class Link(Struct, frozen=True, gc=False):
    """A labelled URL from a project's metadata."""

    label: str
    url: str


def _label_key(label: str) -> str:
    return _PUNCTUATION.sub("", label).lower() or label


def read_links(candidates: Iterable[tuple[str, object]]) -> tuple[Link, ...]:
    """One link for each label, with the first safe URL that was given for it."""
    links: dict[str, Link] = {}
    for label, address in candidates:
        if url := safe_url(address):
            links.setdefault(_label_key(label), Link(label.strip(), url))
    return tuple(links.values())


def _labelled(links: Sequence[Link], labels: Sequence[str]) -> str | None:
    by_label = {_label_key(link.label): link.url for link in links}
    return next((by_label[label] for label in labels if label in by_label), None)


def homepage_url(links: Sequence[Link]) -> str | None:
    return _labelled(links, _HOMEPAGE)


def documentation_url(links: Sequence[Link]) -> str | None:
    return _labelled(links, _DOCUMENTATION)


def repository_url(links: Sequence[Link]) -> str | None:
    """The repository's URL: a link labelled so, else derived from one such as the home page."""
    if url := _labelled(links, _REPOSITORY):
        return url
    for labels in (_HOMEPAGE, ("issues", "bugtracker", "issuetracker", "tracker"), ("download",)):
        if url := _labelled(links, labels):
            parts = urlsplit(url)
            host = (parts.hostname or "").removeprefix("www.")
            path = parts.path.partition("/-/")[0].strip("/").split("/")
            if host in _FORGES and len(path) >= 2 and path[0] not in _NOT_OWNERS:
                # GitLab nests groups; the others have an owner and a name.
                kept = path if host == "gitlab.com" and path[-1] != "issues" else path[:2]
                return f"{parts.scheme}://{parts.netloc}/{'/'.join(kept)}"
    return None
