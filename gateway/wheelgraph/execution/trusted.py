"""Trusted documents: the operations that front ends list in manifests when they are built."""

import json
import logging
import re
from pathlib import Path

import msgspec

from wheelgraph.execution.errors import RequestError
from wheelgraph.execution.operations import Operations
from wheelgraph.execution.persisted import hash_of
from wheelgraph.settings import Settings
from wheelgraph_schema.model.errors import quoted

_PREFIX = "sha256:"
_OPERATION_NAME = re.compile(r"(?:^|})\s*(?:query|mutation|subscription)\s+(\w+)", re.MULTILINE)

_log = logging.getLogger(__name__)


class _Listed(msgspec.Struct):
    id: str
    body: str


class _ApolloManifest(msgspec.Struct):
    operations: list[_Listed]


class TrustedDocuments:
    """The texts of `--trusted-documents`, by their ids and by their own SHA-256.

    Making it prepares every text, and raises a `ValueError` that names those that cannot run.
    """

    def __init__(self, settings: Settings, operations: Operations) -> None:
        if settings.only_trusted and not settings.trusted_documents:
            raise ValueError("--only-trusted needs a manifest: name one with --trusted-documents")
        self._by_id: dict[str, str] = {}
        for path in settings.trusted_documents:
            try:
                self._add(_read_manifest(path), operations)
            except (OSError, ValueError) as error:
                problem = error.strerror if isinstance(error, OSError) else error
                raise ValueError(f"--trusted-documents: {path}: {problem}") from None
        self._texts = set(self._by_id.values())
        self._by_id = {hash_of(text): text for text in self._texts} | self._by_id
        if settings.only_trusted and not self._texts:
            _log.warning("No query can run, as --only-trusted is set and the manifests are empty.")

    def _add(self, listed: list[tuple[str, str]], operations: Operations) -> None:
        problems = []
        for id, text in listed:
            if self._by_id.setdefault(id.removeprefix(_PREFIX), text) != text:
                raise ValueError(f"the id {quoted(id)} stands for two different texts")
            try:
                operations.preload(text)
            except RequestError as refusal:
                name = f" {found[1]}" if (found := _OPERATION_NAME.search(text)) else ""
                cause = refusal.errors[0]["message"]
                problems.append(f"the operation{name} with the id {quoted(id)} cannot run: {cause}")
        if problems:
            raise ValueError("\n".join(problems))

    def find(self, id: str) -> str | None:
        # Tools differ on whether a hash has the prefix, and one may list what another sends.
        return self._by_id.get(id.removeprefix(_PREFIX))

    def text_of(self, id: str) -> str:
        if (text := self.find(id)) is None:
            message = f"No manifest of --trusted-documents has the id {quoted(id)}."
            raise RequestError.saying("PERSISTED_QUERY_NOT_FOUND", message)
        return text

    def has_text(self, text: str) -> bool:
        return text in self._texts


def not_trusted() -> RequestError:
    message = "This gateway runs only the texts in its manifests, as --only-trusted is set."
    return RequestError.saying("QUERY_NOT_TRUSTED", message)


def _read_manifest(path: Path) -> list[tuple[str, str]]:
    """Each id with its text, from Apollo's list or from Relay's and Code Generator's object."""
    try:
        found = json.loads(path.read_bytes())
        if isinstance(found, dict) and isinstance(found.get("operations"), list):
            listed = msgspec.convert(found, _ApolloManifest).operations
            return [(each.id, each.body) for each in listed]
        return [*msgspec.convert(found, dict[str, str]).items()]
    except ValueError as error:
        raise ValueError(f"not a manifest of Apollo, Relay or Code Generator: {error}") from None
