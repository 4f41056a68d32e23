"""Trusted documents: the operations that front ends list in manifests when they are built."""

import json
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


class _Listed(msgspec.Struct):
    id: str
    body: str


class _ApolloManifest(msgspec.Struct):
    operations: list[_Listed]


class TrustedDocuments:
    """The texts of `--trusted-documents`, by their ids and by their own SHA-256.

    Making it prepares every text, and raises a `ValueError` that names the first unusable one.
    """

    def __init__(self, settings: Settings, operations: Operations) -> None:
        if settings.only_trusted and not settings.trusted_documents:
            raise ValueError("--only-trusted needs a manifest: name one with --trusted-documents")
        self._by_id: dict[str, str] = {}
        for path in settings.trusted_documents:
            try:
                for id, text in _read_manifest(path):
                    self._add(id, text, operations)
            except (OSError, ValueError) as error:
                problem = error.strerror if isinstance(error, OSError) else error
                raise ValueError(f"--trusted-documents: {path}: {problem}") from None
        self._texts = set(self._by_id.values())
        self._by_id = {hash_of(text): text for text in self._texts} | self._by_id

    def _add(self, id: str, text: str, operations: Operations) -> None:
        try:
            operations.preload(text)
        except RequestError as refusal:
            name = found[1] if (found := _OPERATION_NAME.search(text)) else "without a name"
            problem = refusal.errors[0]["message"]
            raise ValueError(f"the operation {name}, {quoted(id)}, cannot run: {problem}") from None
        if self._by_id.setdefault(id.removeprefix(_PREFIX), text) != text:
            raise ValueError(f"the id {quoted(id)} stands for two different texts")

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
