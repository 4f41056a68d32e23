"""PyPI, or whatever stands in its place. Which APIs it has, and where, is learned by asking."""

import re
from urllib.parse import quote, urlsplit

import msgspec

from wheelgraph.sources import simple
from wheelgraph.sources.documents import NOT_THE_DOCUMENT, FetchError, Reply, Validator
from wheelgraph.sources.upstream import MAX_TRIES, Get, ServerError
from wheelgraph_schema.model.names import Name
from wheelgraph_schema.model.urls import safe_url

JSON = "application/json"
PACKAGES_THAT_PROVE_SIMPLE_ONLY = 3
"""One proves little: PyPI's two APIs can briefly disagree about a new project."""
RECHECK_JSON_EVERY = 10
"""A mirror may have the JSON API for the packages that it copies, and not for its own."""

_SIMPLE_SUFFIX = re.compile(r"/\+?simple$")  # devpi spells it +simple.
_NAMES_A_FILE = re.compile(rb"""\.(?:whl|tar\.gz|zip|egg|tar\.bz2|tgz)["'#?<]""")
_BEARS_A_SERIAL = re.compile(rb'"_last-serial"|<!--SERIAL ')


def split_index_url(url: str) -> tuple[str, str]:
    """Its root and its Simple API, without credentials or a final slash."""
    bare = (safe_url(url) or "").rstrip("/")
    if not bare:
        raise ValueError("the address of an index is not a usable http(s) address")
    root = _SIMPLE_SUFFIX.sub("", bare) if bare.count("/") > 2 else bare
    return root, bare if root != bare else f"{root}/simple"


class Index:
    def __init__(self, url: str, *, has_json: bool) -> None:
        self.root, usual = split_index_url(url)
        self._simple_roots = [usual]
        if (path := urlsplit(url).path) and not _SIMPLE_SUFFIX.search(path.rstrip("/")):
            # It may be a devpi index, or pip's address of one whose pages lie right under it.
            self._simple_roots += [f"{self.root}/+simple", self.root]
        self._has_json = has_json
        self._found_in_simple_only: set[Name] = set()
        self._skipped = 0

    async def version(self, get: Get, name: Name, version: str, since: Validator | None) -> Reply:
        if not version.strip("."):
            return Reply(404)  # As a path segment it would lead elsewhere.
        return await get(f"{self.root}/pypi/{name}/{quote(version, safe='')}/json", JSON, since)

    async def simple_page(
        self, get: Get, name: Name, since: Validator | None, tries: int = MAX_TRIES
    ) -> Reply:
        roots = self._simple_roots
        outcomes: list[Reply | FetchError] = []
        for root in roots:
            try:
                reply = await get(f"{root}/{name}/", simple.ACCEPT, since, tries=tries)
            except FetchError as error:
                if error.is_transient:
                    raise
                outcomes.append(error)
                continue
            if len(roots) == 1 or reply.status == 304 or _NAMES_A_FILE.search(reply.body):
                self._simple_roots = [root]
                return reply
            outcomes.append(reply)
        if isinstance(outcomes[0], FetchError):
            raise outcomes[0]
        return outcomes[0]

    async def project(self, get: Get, name: Name, since: Validator | None) -> Reply:
        """The JSON document, else the Simple page.

        Only that page tells an unknown project from a quarantined one, or from an index that has
        no JSON API. Such an index may answer the JSON route with anything.
        """
        refusal: FetchError | None = None
        if self._should_try_json():
            try:
                if (reply := await self._json(get, name, since)).status != 404:
                    return reply
            except FetchError as error:
                if self._has_json or (error.is_transient and not isinstance(error, ServerError)):
                    raise
                refusal = error
        may_be_down = refusal is not None and refusal.is_transient
        reply = await self.simple_page(get, name, since, 1 if may_be_down else MAX_TRIES)
        if refusal is not None:
            is_unproven = reply.status == 404 and not self._found_in_simple_only
            # Pages with a serial are PyPI's or copies of them, so there the 5xx is an outage.
            if is_unproven or (may_be_down and _BEARS_A_SERIAL.search(reply.body)):
                raise refusal
        # A project with no files is missing from PyPI's JSON API too.
        if not self._has_json and not self._is_simple_only and _NAMES_A_FILE.search(reply.body):
            self._found_in_simple_only.add(name)
        return msgspec.structs.replace(reply, is_simple_page=True)

    @property
    def _is_simple_only(self) -> bool:
        return len(self._found_in_simple_only) >= PACKAGES_THAT_PROVE_SIMPLE_ONLY

    def _should_try_json(self) -> bool:
        if not self._is_simple_only:
            return True
        self._skipped += 1
        return self._skipped % RECHECK_JSON_EVERY == 0

    async def _json(self, get: Get, name: Name, since: Validator | None) -> Reply:
        tries = 1 if self._is_simple_only else MAX_TRIES
        reply = await get(f"{self.root}/pypi/{name}/json", JSON, since, tries=tries)
        if reply.status == 200 and not _looks_like_json(reply.body):
            raise FetchError(NOT_THE_DOCUMENT)
        if reply.status != 404 and not self._has_json:
            self._has_json = True
            self._found_in_simple_only.clear()
            self._simple_roots = self._simple_roots[:1]
        return reply


def _looks_like_json(body: bytes) -> bool:
    return body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"info"' in body
