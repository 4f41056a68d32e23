"""The repository service of ecosyste.ms, which has copies of the release notes on code hosts."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote

from wheelgraph.sources import values
from wheelgraph.sources.base import DocumentKind, PackageDocumentKind, Rate
from wheelgraph.sources.outside import OutsideSource
from wheelgraph.transport.messages import NOT_THE_DOCUMENT, FetchError, FetchResult, Request, Send
from wheelgraph_schema.documents.catalog import RELEASE_NOTES, NotesPageKey
from wheelgraph_schema.model.repositories import GITHUB, NotesPage, TagNotes, read_address, read_tag
from wheelgraph_schema.model.times import read_timestamp
from wheelgraph_schema.model.urls import safe_url

_PAGE_SIZE = 100
_MEMBERS = ("tag_name", "body", "draft", "published_at", "html_url")
_REPOSITORY_IN_URL = re.compile(r"/repositories/([^?]+)/releases")


class RepositoryService(OutsideSource):
    """The source of release notes. Its data is under CC BY-SA 4.0."""

    name, label = RELEASE_NOTES.source, "ecosyste.ms's repository service"
    setting = "release_notes_url"
    public_url = "https://repos.ecosyste.ms"
    rates = (Rate(5000, 3600),)

    def kinds(self) -> Sequence[DocumentKind[Any, Any]]:
        return [_Releases(self)]


class _Releases(PackageDocumentKind[NotesPageKey, NotesPage]):
    """A page of a repository's releases. It belongs to a package, and so expires with that."""

    document = RELEASE_NOTES

    async def fetch(self, key: NotesPageKey, send: Send) -> FetchResult:
        host, path = key.repository
        host = "GitHub" if host == GITHUB else host  # Its domain would cost a redirect.
        url = f"{self.source.url}/api/v1/hosts/{host}/repositories/{quote(path, safe='')}/releases"
        result = await send(Request(f"{url}?per_page={_PAGE_SIZE}&page={key.page}"))
        if result.status == 404 and key.page > 1:  # A page past the end is an empty list.
            raise FetchError(f"it has no page {key.page} of the repository's releases")
        return result

    def parse(self, key: NotesPageKey, result: FetchResult) -> NotesPage:
        releases = values.members_of_each(result.body, *_MEMBERS)
        if releases and not any(values.label(each.get("tag_name")) for each in releases):
            raise FetchError(NOT_THE_DOCUMENT)
        answered = _REPOSITORY_IN_URL.search(result.url)
        renamed = read_address(key.repository.host, unquote(answered[1])) if answered else None
        repository, dates = renamed or key.repository, []
        by_version: dict[str, list[TagNotes]] = {}
        for each in (each for each in releases if each.get("draft") is not True):
            dates.append(date := read_timestamp(each.get("published_at")))
            if tag := read_tag(values.label(each.get("tag_name")) or "", key.name, repository):
                version, subject = tag
                url, text = safe_url(each.get("html_url")), values.text(each.get("body"))
                by_version.setdefault(version, []).append(TagNotes(subject, date, url, text))
        oldest = min(filter(None, dates), default=None)
        return NotesPage(repository, by_version, oldest, is_last=len(releases) < _PAGE_SIZE)

    def detail(self, key: NotesPageKey) -> str:
        return f"{key.repository.host}/{key.repository.path}/{key.page}"
