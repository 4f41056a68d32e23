"""Who stands behind a package and its files."""

import strawberry

from wheelgraph_schema.model.enums import PypiRole
from wheelgraph_schema.types.declare import field


@strawberry.type(description="A PyPI account with a role in a project.")
class PypiAccount:
    username: str = field("Its name on PyPI.")
    role: PypiRole = field("What it may do.")


@strawberry.type(description="The automated identity that published a file.")
class TrustedPublisher:
    kind: str = field("GitHub, GitLab, Google and so on, as PyPI names them.")
    repository: str | None = field("Such as pallets/flask.")
    workflow: str | None = field("The file that defines the publishing job.")
    environment: str | None = field("The deployment environment in which the job ran.")


@strawberry.type(description="What PyPI records of where a file came from (PEP 740).")
class FileProvenance:
    url: str = field("The attestations themselves, for those who wish to verify them.")
    publishers: list[TrustedPublisher] = field("One for each bundle of attestations.")
