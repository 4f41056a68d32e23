"""The routes of an index. Which APIs it has, and where, is learned by asking."""

from urllib.parse import quote, urlsplit

from msgspec.structs import replace

from wheelgraph.settings import MIB
from wheelgraph.sources.base import on_probable_404
from wheelgraph.sources.pypi import json_api, simple, simple_root
from wheelgraph.transport.messages import (
    MAX_TRIES,
    FetchError,
    FetchResult,
    Request,
    Send,
    ServerError,
)
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.urls import split_index_url

PACKAGES_THAT_PROVE_SIMPLE_ONLY = 3
"""One proves little: PyPI's two APIs can briefly disagree about a new project."""
RECHECK_JSON_EVERY = 10
"""A mirror may have the JSON API for the packages that it copies, and not for its own."""

_SIMPLE_PATHS = ("/simple", "/+simple")
_FEED_TYPES = "application/rss+xml, application/xml, text/xml"
_MAX_FEED_SIZE = MIB  # PyPI's has about 40 kB.


def has_several_roots(url: str) -> bool:
    """Whether an index's address leaves it open where its Simple pages are."""
    path = urlsplit(url).path
    return bool(path) and not path.rstrip("/").endswith(_SIMPLE_PATHS)


class Routes:
    """An index's addresses, and what has been learned so far about its APIs."""

    def __init__(self, url: str, *, is_pypi: bool, is_added: bool) -> None:
        self._root, usual = split_index_url(url)
        self._simple_roots = [usual]
        if has_several_roots(url):
            # It may be a devpi index, or pip's address of one whose pages lie right under it.
            self._simple_roots += [f"{self._root}/+simple", self._root]
        self._is_pypi = self._has_json = is_pypi
        self._is_added = is_added
        self._found_in_simple_only: set[Name] = set()
        self._skipped = 0

    async def version(self, send: Send, name: Name, version: str) -> FetchResult:
        if not version.strip("."):
            return FetchResult(404)  # As a path segment it would lead elsewhere.
        return await send(Request(f"{self._root}/pypi/{name}/{quote(version, safe='')}/json"))

    async def release_feed(self, send: Send) -> FetchResult:
        url = f"{self._root}/rss/updates.xml"
        return await send(Request(url, _FEED_TYPES, max_size=_MAX_FEED_SIZE))

    async def simple_root(self, send: Send) -> FetchResult:
        """The list of all names, at the first of the possible addresses that has one."""
        *earlier, last = self._simple_roots
        for root in earlier:
            try:
                result = await send(Request(f"{root}/", simple.ACCEPT))
                if result.status == 304 or (
                    result.status == 200 and simple_root.read_names(result)
                ):
                    return result
            except FetchError as error:
                if error.is_transient:
                    raise
        return await send(Request(f"{last}/", simple.ACCEPT))

    async def simple_page(self, send: Send, name: Name, tries: int = MAX_TRIES) -> FetchResult:
        roots = self._simple_roots
        outcomes: list[FetchResult | FetchError] = []
        for root in roots:
            try:
                url = f"{root}/{name}/"
                result = await send(Request(url, simple.ACCEPT, tries=tries))
            except FetchError as error:
                if error.is_transient:
                    raise
                outcomes.append(error)
                continue
            if len(roots) == 1 or result.status == 304 or simple.lists_files(name, result):
                self._simple_roots = [root]
                return result
            outcomes.append(result)
        if self._is_added:  # A 404 lets a later index in, so every address must give one.
            outcomes.sort(key=lambda each: isinstance(each, FetchResult) and each.status == 404)
        if isinstance(outcomes[0], FetchError):
            raise outcomes[0]
        return outcomes[0]

    async def project(self, send: Send, name: Name) -> FetchResult:
        """The JSON document, else the Simple page.

        Only that page tells an unknown project from a quarantined one, or from an index that has
        no JSON API. Such an index may answer the JSON route with anything.
        """
        refusal: FetchError | None = None
        if self._should_try_json():
            try:
                if (result := await self._json(send, name)).status != 404:
                    return replace(result, is_from_mirror=not self._is_pypi)
            except FetchError as error:
                if self._has_json or (error.is_transient and not isinstance(error, ServerError)):
                    raise
                refusal = error
        if self._has_json:
            on_probable_404.get()()
        may_be_down = refusal is not None and refusal.is_transient
        tries = 1 if may_be_down else MAX_TRIES
        result = await self.simple_page(send, name, tries)
        if refusal is not None:
            is_unproven = result.status == 404 and not self._found_in_simple_only
            # Pages with a serial are PyPI's or copies of them, so there the 5xx is an outage.
            if is_unproven or (may_be_down and simple.has_serial(result)):
                raise refusal
        # A project with no files is missing from PyPI's JSON API too.
        is_learning = not self._has_json and not self._is_simple_only
        if is_learning and simple.lists_files(name, result):
            self._found_in_simple_only.add(name)
        return replace(result, is_fallback=True)

    @property
    def _is_simple_only(self) -> bool:
        return len(self._found_in_simple_only) >= PACKAGES_THAT_PROVE_SIMPLE_ONLY

    def _should_try_json(self) -> bool:
        if not self._is_simple_only:
            return True
        self._skipped += 1
        return self._skipped % RECHECK_JSON_EVERY == 0

    async def _json(self, send: Send, name: Name) -> FetchResult:
        tries = 1 if self._is_simple_only else MAX_TRIES
        result = await send(Request(f"{self._root}/pypi/{name}/json", tries=tries))
        if result.status == 200 and not (self._has_json and result.is_json):
            try:
                json_api.open_document(result)
            except FetchError as error:
                # Damaged JSON counts as a 5xx does, and a sign-in page as a 4xx.
                raise ServerError(error.reason) if result.is_json else error from None
        if result.status != 404 and not self._has_json:
            self._has_json = True
            self._found_in_simple_only.clear()
            self._simple_roots = self._simple_roots[:1]
        return result
