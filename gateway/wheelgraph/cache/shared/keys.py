"""The names under which things are kept in the shared tier."""

import hashlib
from collections.abc import Hashable
from functools import lru_cache

import msgspec

from wheelgraph.sources.base import DocumentKey, Source

PREFIX = "wheelgraph:2"
"""Raise its number whenever a stored field changes meaning: old and new replicas overlap."""
PURGES = f"{PREFIX}:purges"
UPDATES = f"{PREFIX}:updates"

_STRETCHING_ROUNDS = 100_000


def document_key(key: DocumentKey) -> str:
    source = key.source
    # The key itself is hashed, as a file's URL can be signed.
    digest = hashlib.sha256(msgspec.json.encode(key.key)).hexdigest()[:24]
    origin = f"{source.name.lower()}:{source_identity(source)}"
    return f"{documents_prefix()}{key.package or ''}:{origin}:{key.kind.document.name}:{digest}"


def documents_prefix(package: str | None = None) -> str:
    """How the keys of a package's documents begin, or those of all documents."""
    return f"{PREFIX}:document:" + (f"{package}:" if package else "")


def package_in(document: str) -> str:
    return document.removeprefix(documents_prefix()).partition(":")[0]


def lock_key(document: str) -> str:
    return document.replace(":document:", ":lock:", 1)


def generation_key(package: str | None) -> str:
    return f"{PREFIX}:generation:{package or ''}"


def query_key(digest: str) -> str:
    return f"{PREFIX}:query:{digest}"


def counter_key(name: str) -> str:
    return f"{PREFIX}:rate:{name}"


def slot_key(name: str, number: int) -> str:
    return f"{PREFIX}:slot:{name}:{number}"


def source_identity(source: Source) -> str:
    """A digest of all that decides a source's documents. Credentials may see other packages."""
    return _digest((source.url, source.forbidden_means_missing, source.variant), source.credentials)


@lru_cache(maxsize=64)
def _digest(settings: Hashable, credentials: tuple[str, str] | None) -> str:
    # Stretched, so that a key is a poor means of guessing the password.
    rounds = _STRETCHING_ROUNDS if credentials else 1
    secret, salt = msgspec.json.encode(credentials), msgspec.json.encode(settings)
    return hashlib.pbkdf2_hmac("sha256", secret, salt, rounds).hex()[:24]
