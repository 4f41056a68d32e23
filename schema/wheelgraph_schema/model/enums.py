"""Closed sets of values. Each value equals its name, so a member can go into JSON as it is."""

from enum import StrEnum


class PackageSource(StrEnum):
    PYPI = "PYPI"
    PIWHEELS = "PIWHEELS"

    @property
    def label(self) -> str:
        return "PyPI" if self is PackageSource.PYPI else "piwheels"


class SourceState(StrEnum):
    FRESH = "FRESH"
    STALE = "STALE"
    NOT_FOUND = "NOT_FOUND"
    UNAVAILABLE = "UNAVAILABLE"
    DISABLED = "DISABLED"


class ReleaseOrder(StrEnum):
    VERSION_DESC = "VERSION_DESC"
    VERSION_ASC = "VERSION_ASC"
    PUBLISHED_DESC = "PUBLISHED_DESC"
    PUBLISHED_ASC = "PUBLISHED_ASC"


class PiwheelsBuildState(StrEnum):
    BUILT = "BUILT"
    SKIPPED = "SKIPPED"
    NOT_BUILT = "NOT_BUILT"


class FileKind(StrEnum):
    WHEEL = "WHEEL"
    SDIST = "SDIST"
    EGG = "EGG"
    OTHER = "OTHER"


class PackageStatus(StrEnum):
    ACTIVE = "ACTIVE"
    ARCHIVED = "ARCHIVED"
    DEPRECATED = "DEPRECATED"
    QUARANTINED = "QUARANTINED"


class PypiRole(StrEnum):
    OWNER = "OWNER"
    MAINTAINER = "MAINTAINER"


# Reading a member off its class is slow enough to matter on the paths that use these.
PYPI = PackageSource.PYPI
PIWHEELS = PackageSource.PIWHEELS
WHEEL = FileKind.WHEEL
