"""The model's enums, described for GraphQL."""

from enum import Enum
from typing import Any

import strawberry

from wheelgraph_schema.model.enums import (
    AuditVerdict,
    CompatibilityVerdict,
    FileKind,
    InstallVerdict,
    PackageSource,
    PackageStatus,
    PiwheelsBuildState,
    PypiRole,
    ReleaseOrder,
    SourceState,
    UpgradeReason,
    UpgradeVerdict,
    VulnerabilitySeverity,
    WheelSystem,
)
from wheelgraph_schema.model.presets import PRESETS, TargetPreset


def _declare(enum: type[Enum], description: str, /, **meanings: str) -> None:
    declared: Any = strawberry.enum(enum, description=description)
    for value in declared.__strawberry_definition__.values:
        value.description = meanings[value.name]


_declare(
    PackageSource,
    "An index that the gateway reads.",
    PYPI="PyPI, or the configured index that owns the name: the authority on what a package says.",
    PIWHEELS="piwheels, which builds wheels for the Raspberry Pi.",
)
_declare(
    SourceState,
    "What a source has said of a package, and whether that still stands.",
    FRESH="It has the package, and said so within the TTL.",
    STALE="Past its TTL: being refreshed, or the source is down.",
    NOT_FOUND="It says that it has no such package.",
    UNAVAILABLE="It could not be asked, and no earlier answer is at hand.",
    DISABLED="Turned off in the settings, or not asked since another index owns the name.",
)
_declare(
    ReleaseOrder,
    "Versions that are not PEP 440 count as lower than all that are; unknown dates come last.",
    VERSION_DESC="The highest version first.",
    VERSION_ASC="The lowest version first.",
    PUBLISHED_DESC="The newest first.",
    PUBLISHED_ASC="The oldest first.",
)
_declare(
    PiwheelsBuildState,
    "What piwheels has made of a release.",
    BUILT="It has at least one wheel.",
    SKIPPED="No wheel, and piwheels gives a reason.",
    NOT_BUILT="No wheel and no reason: pending or failed, piwheels does not say which.",
)
_declare(
    FileKind,
    "The format of a download.",
    WHEEL="Built, and ready to install.",
    SDIST="A source archive, which the installer has to build.",
    EGG="The built format that wheels replaced.",
    OTHER="Windows installers, RPMs and the like.",
)
_declare(
    PackageStatus,
    "A project's standing on its index (PEP 792).",
    ACTIVE="Nothing is amiss.",
    ARCHIVED="Its owners expect to publish no more.",
    DEPRECATED="Its owners consider it obsolete.",
    QUARANTINED="The index holds it to be unsafe and offers none of its releases.",
)
_declare(
    PypiRole,
    "What an account may do with a project.",
    OWNER="May publish, and manage the project and its collaborators.",
    MAINTAINER="May publish.",
)
_declare(
    VulnerabilitySeverity,
    "How bad a vulnerability is.",
    LOW="As a CVSS score from 0.1 to 3.9.",
    MODERATE="As a CVSS score from 4.0 to 6.9.",
    HIGH="As a CVSS score from 7.0 to 8.9.",
    CRITICAL="As a CVSS score from 9.0 to 10.",
)
_declare(
    InstallVerdict,
    "Whether a plan installs on its target.",
    INSTALLS="It installs from wheels alone.",
    INCOMPLETE="All that is known installs from wheels, but an installer may take more.",
    NEEDS_BUILD="The target would have to build a package. The plan may be incomplete too.",
    UNSOLVED="No versions meet every requirement.",
)
_declare(
    UpgradeVerdict,
    "Whether an upgrade plan does all that was asked.",
    DONE="It does, with or without changes. The command exits with 0.",
    INCOMPLETE="Nothing is known to stand in the way, but something was skipped or could not be "
    "checked. The command exits with 2.",
    BLOCKED="Something still stands in the way. The command exits with 1.",
)
_declare(
    AuditVerdict,
    "Whether a project passes an audit.",
    CLEAN="All was checked or accepted, and nothing fails the policy. The command exits with 0.",
    INCOMPLETE="Nothing that was found fails the policy, but something could not be checked. "
    "The command exits with 2.",
    VULNERABLE="Something is vulnerable, malicious or quarantined, and fails the policy. "
    "The command exits with 1.",
)
_declare(
    WheelSystem,
    "An operating system that a wheel can be for.",
    ANY="Every system: the wheel is pure Python.",
    LINUX="Linux with glibc, or a Linux whose wheel does not say.",
    LINUX_MUSL="Linux with musl, such as Alpine.",
    MACOS="macOS.",
    WINDOWS="Windows.",
    OTHER="Android, iOS, WebAssembly, the BSDs and the rest.",
)
_declare(
    CompatibilityVerdict,
    "Whether a release installs on a machine.",
    WHEEL="A wheel fits.",
    NEEDS_BUILD="No wheel fits, so the machine would have to build the source archive.",
    WRONG_PYTHON="Its requiresPython excludes the machine's Python.",
    NO_FILE="No wheel fits, and there is no source archive.",
)
_declare(
    TargetPreset,
    "Raspberry Pi OS as shipped: its Python, its glibc and its processor.",
    **{p.preset.name: f"{p.label}: Python {p.python}, {p.platform}." for p in PRESETS.values()},
)
_declare(
    UpgradeReason,
    "Why a plan changes a package.",
    VULNERABLE="It has a vulnerability that the change fixes.",
    TARGET="It does not install on the target or, with `preferSupported`, was not made for it.",
    REQUESTED="The `requirements` ask for it.",
    DEPENDENCY="Another change needs it, or the project's own requirements do.",
)
