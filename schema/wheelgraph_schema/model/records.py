"""Small records with no rules of their own."""

from msgspec import Struct

from wheelgraph_schema.model.enums import PackageSource, PypiRole, SourceState
from wheelgraph_schema.model.times import Timestamp


class Report(Struct, frozen=True, gc=False):
    source: PackageSource
    state: SourceState
    fetched_at: Timestamp | None


class Account(Struct, frozen=True, gc=False):
    username: str
    role: PypiRole


class Publisher(Struct, frozen=True, gc=False):
    kind: str
    repository: str | None
    workflow: str | None
    environment: str | None


class Provenance(Struct, frozen=True, gc=False):
    url: str
    publishers: tuple[Publisher, ...]
