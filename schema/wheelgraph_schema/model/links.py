"""A project's links, and the rules that find the well-known ones, such as its repository."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from msgspec import Struct

from wheelgraph_schema.model.repositories import RepositoryAddress, read_address
from wheelgraph_schema.model.urls import safe_url

# PEP 753's well-known labels, then the usual strays, best first.
_HOMEPAGE = ("homepage", "home", "website", "project")
_DOCUMENTATION = ("documentation", "docs", "doc", "readthedocs")
_REPOSITORY = ("source", "repository", "sourcecode", "github", "code", "repo", "sources", "gitlab")
_ISSUES = (
    *("issues", "bugtracker", "issuetracker", "tracker", "bugs", "issue"),
    *("bugreports", "reportissues", "githubissues"),
)
_CHANGELOG = ("changelog", "changes", "whatsnew", "history", "releasenotes", "news", "releases")

_FORGES = {"github.com", "gitlab.com", "bitbucket.org", "codeberg.org"}
_NOT_OWNERS = {"sponsors", "orgs", "users", "downloads", "apps", "marketplace", "topics"}
_GITLAB_PAGES = {"issues", "blob", "tree", "tags", "wikis", "pipelines"}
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


def changelog_url(links: Sequence[Link]) -> str | None:
    return _labelled(links, _CHANGELOG)


def issues_url(links: Sequence[Link]) -> str | None:
    return _labelled(links, _ISSUES)


def repository_url(links: Sequence[Link]) -> str | None:
    """The repository's URL: a link labelled so, else derived from one such as the home page."""
    if url := _labelled(links, _REPOSITORY):
        return url
    for labels in (_HOMEPAGE, _ISSUES, ("download",), _CHANGELOG):
        if (url := _labelled(links, labels)) and (repository := _repository_of(url)):
            return repository
    # Any other link may lead to someone else's, so it counts only if none says otherwise.
    repositories = {_repository_of(link.url) for link in links} - {None}
    return repositories.pop() if len(repositories) == 1 else None


def repository_address(url: str) -> RepositoryAddress | None:
    """The repository that a safe URL points into. On an unknown host, that is its whole path."""
    host = (urlsplit(url).hostname or "").removeprefix("www.")
    path = urlsplit((_repository_of(url) or "") if host in _FORGES else url).path
    return read_address(host, path.partition("/-/")[0].strip("/").removesuffix(".git"))


def _repository_of(url: str) -> str | None:
    parts = urlsplit(url)
    host = (parts.hostname or "").removeprefix("www.")
    path = parts.path.partition("/-/")[0].strip("/").split("/")
    if host not in _FORGES or len(path) < 2 or path[0] in _NOT_OWNERS or path[1] == ".github":
        return None
    # GitLab nests groups; the others have an owner and a name.
    pages = (at for at, part in enumerate(path) if at >= 2 and part in _GITLAB_PAGES)
    length = next(pages, len(path)) if host == "gitlab.com" else 2
    return f"{parts.scheme}://{parts.netloc}/{'/'.join(path[:length])}"
