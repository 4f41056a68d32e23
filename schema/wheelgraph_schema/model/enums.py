"""Closed sets of values. Each value equals its name, so a member can go into JSON as it is."""

from enum import StrEnum


class PackageSource(StrEnum):
    """A source of releases and files. Sources of other facts are not listed here."""

    PYPI = "PYPI"
    PIWHEELS = "PIWHEELS"

    @property
    def label(self) -> str:
        return {"PYPI": "PyPI", "PIWHEELS": "piwheels"}[self]


class SourceState(StrEnum):
    """The state of a source's answer about a package."""

    FRESH = "FRESH"
    STALE = "STALE"
    NOT_FOUND = "NOT_FOUND"
    UNAVAILABLE = "UNAVAILABLE"
    DISABLED = "DISABLED"


class ReleaseOrder(StrEnum):
    """An order in which releases can be listed."""

    VERSION_DESC = "VERSION_DESC"
    VERSION_ASC = "VERSION_ASC"
    PUBLISHED_DESC = "PUBLISHED_DESC"
    PUBLISHED_ASC = "PUBLISHED_ASC"


class PiwheelsBuildState(StrEnum):
    """What piwheels has made of a release."""

    BUILT = "BUILT"
    SKIPPED = "SKIPPED"
    NOT_BUILT = "NOT_BUILT"


class FileKind(StrEnum):
    """The format of a download."""

    WHEEL = "WHEEL"
    SDIST = "SDIST"
    EGG = "EGG"
    OTHER = "OTHER"


class PackageStatus(StrEnum):
    """A project's standing on its index (PEP 792)."""

    ACTIVE = "ACTIVE"
    ARCHIVED = "ARCHIVED"
    DEPRECATED = "DEPRECATED"
    QUARANTINED = "QUARANTINED"


class PypiRole(StrEnum):
    """What an account may do with a project."""

    OWNER = "OWNER"
    MAINTAINER = "MAINTAINER"


class VulnerabilitySeverity(StrEnum):
    """How bad a vulnerability is, from the mildest up."""

    LOW = "LOW"
    MODERATE = "MODERATE"
    HIGH = "HIGH"
    CRITICAL = "CRITICAL"

    def is_milder_than(self, other: "VulnerabilitySeverity") -> bool:
        order = list(VulnerabilitySeverity)
        return order.index(self) < order.index(other)


class InstallVerdict(StrEnum):
    """Whether a plan installs on its target."""

    INSTALLS = "INSTALLS"
    INCOMPLETE = "INCOMPLETE"
    NEEDS_BUILD = "NEEDS_BUILD"
    UNSOLVED = "UNSOLVED"


class UpgradeVerdict(StrEnum):
    """Whether an upgrade plan does all that was asked."""

    DONE = "DONE"
    INCOMPLETE = "INCOMPLETE"
    BLOCKED = "BLOCKED"


class AuditVerdict(StrEnum):
    """Whether a project passes an audit, from the best outcome to the worst."""

    CLEAN = "CLEAN"
    INCOMPLETE = "INCOMPLETE"
    VULNERABLE = "VULNERABLE"


class UpgradeReason(StrEnum):
    """Why a plan changes a package."""

    VULNERABLE = "VULNERABLE"
    TARGET = "TARGET"
    REQUESTED = "REQUESTED"
    DEPENDENCY = "DEPENDENCY"


class WheelSystem(StrEnum):
    """An operating system that a wheel can be for."""

    ANY = "ANY"
    LINUX = "LINUX"
    LINUX_MUSL = "LINUX_MUSL"
    MACOS = "MACOS"
    WINDOWS = "WINDOWS"
    OTHER = "OTHER"

    @property
    def label(self) -> str:
        return {"LINUX_MUSL": "Linux with musl", "MACOS": "macOS"}.get(self, self.title())


class CompatibilityVerdict(StrEnum):
    """Whether a release installs on a machine."""

    WHEEL = "WHEEL"
    NEEDS_BUILD = "NEEDS_BUILD"
    WRONG_PYTHON = "WRONG_PYTHON"
    NO_FILE = "NO_FILE"


# Reading a member off its class is slow enough to matter on the paths that use these.
PYPI = PackageSource.PYPI
PIWHEELS = PackageSource.PIWHEELS
WHEEL = FileKind.WHEEL
