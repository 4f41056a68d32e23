"""Machines to install on."""

from collections.abc import Mapping
from typing import Any, overload

import strawberry

from wheelgraph_schema.catalog import Need
from wheelgraph_schema.declare import field, object_type
from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.presets import Preset, TargetPreset
from wheelgraph_schema.model.targets import Target, parse_target


@object_type(Preset, description="What a preset stands for.")
class InstallTarget:
    preset: TargetPreset = field("The value to pass in a target.")
    label: str = field("Such as Raspberry Pi OS Bookworm, 32-bit.")
    python: str = field("The version of CPython that it ships.")
    platform: str = field("Its newest platform tag.")


@strawberry.input(
    description="A machine to install on: a preset, or `python` and `platform`. "
    "Beside a preset they override it."
)
class InstallTargetInput:
    preset: TargetPreset | None = strawberry.field(
        default=strawberry.UNSET, description="A release of Raspberry Pi OS."
    )
    python: str | None = strawberry.field(
        default=strawberry.UNSET,
        description="CPython version: 3.11 (taken as 3.11.0), 3.11.2, or 3.13t for free-threaded.",
    )
    platform: str | None = strawberry.field(
        default=strawberry.UNSET,
        description="Its newest platform tag: manylinux_2_36_armv7l, musllinux_1_2_x86_64, "
        "macosx_14_0_arm64, win_amd64.",
    )


@overload
def target_of(given: InstallTargetInput, argument: str = ...) -> Target: ...
@overload
def target_of(given: None, argument: str = ...) -> None: ...
def target_of(given: InstallTargetInput | None, argument: str = "target") -> Target | None:
    if given is None:
        return None
    python, platform = (v if isinstance(v, str) else None for v in (given.python, given.platform))
    return parse_target(given.preset or None, python, platform, argument)


def piwheels_for_a_pi(arguments: Mapping[str, Any]) -> Need | None:
    if source := arguments.get("source"):
        return Need.PIWHEELS if source is PIWHEELS else None
    target = target_of(arguments.get("target") or arguments.get("compatible_with"))
    return Need.PIWHEELS if target and target.uses_piwheels else None
