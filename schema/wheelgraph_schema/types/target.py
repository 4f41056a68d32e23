"""Machines to install on."""

from typing import Annotated, overload

import strawberry

from wheelgraph_schema.model.presets import TargetPreset
from wheelgraph_schema.model.targets import Target, parse_target
from wheelgraph_schema.types.declare import about, field


@strawberry.type(description="What a preset stands for.")
class InstallTarget:
    """The fields of the model's `Preset` record."""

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


TargetArgument = Annotated[InstallTargetInput, about("The machine to install on.")]
CompatibleArgument = Annotated[
    InstallTargetInput | None, about("Only releases with a wheel that installs there.")
]


@overload
def target_of(given: InstallTargetInput, argument: str = ...) -> Target: ...
@overload
def target_of(given: None, argument: str = ...) -> None: ...
def target_of(given: InstallTargetInput | None, argument: str = "target") -> Target | None:
    """The target that a client described, checked."""
    if given is None:
        return None
    python, platform = (v if isinstance(v, str) else None for v in (given.python, given.platform))
    return parse_target(given.preset or None, python, platform, argument)
