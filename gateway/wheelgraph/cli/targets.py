"""The flags that name a machine to install on."""

import argparse
from typing import NamedTuple

from wheelgraph.cli import CommandError
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.presets import TargetPreset
from wheelgraph_schema.model.targets import Target, parse_target

_PRESETS = {preset.lower().replace("_", "-"): preset for preset in TargetPreset}
_HOW = "--target rpi-bookworm-armv7, or --python 3.12 --platform manylinux_2_36_x86_64"


class Machine(NamedTuple):
    """A target, and the GraphQL input that describes it."""

    target: Target
    as_input: dict[str, str | None]


def add_target(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("target", f"The machine to install on: {_HOW}.")
    group.add_argument(
        "--target",
        metavar="PRESET",
        help="Raspberry Pi OS: rpi-{bullseye,bookworm,trixie}-{armv6,armv7,arm64}.",
    )
    group.add_argument("--python", metavar="VERSION", help="CPython: 3.11, 3.11.2 or 3.13t.")
    group.add_argument(
        "--platform",
        metavar="TAG",
        help="Its newest platform tag, such as musllinux_1_2_x86_64, macosx_14_0_arm64, win_amd64.",
    )


def is_target_given(arguments: argparse.Namespace) -> bool:
    return (arguments.target, arguments.python, arguments.platform) != (None, None, None)


def read_target(arguments: argparse.Namespace) -> Machine:
    preset, python, platform = None, arguments.python, arguments.platform
    if arguments.target is not None:
        preset = _PRESETS.get(arguments.target.lower().replace("_", "-"))
        if preset is None:
            raise CommandError(
                f"--target: {quoted(arguments.target)} is not one of {', '.join(_PRESETS)}"
            )
    elif python is None or platform is None:
        raise CommandError(f"name the machine to install on: {_HOW}")
    try:
        target = parse_target(preset, python, platform)
    except BadInputError as error:
        raise CommandError(error.problem) from None
    return Machine(target, {"preset": preset, "python": python, "platform": platform})
