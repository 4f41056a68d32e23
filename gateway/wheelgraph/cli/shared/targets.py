"""The flags that name a machine to install on."""

import argparse
import sys
import sysconfig
from typing import NamedTuple

from packaging.tags import platform_tags

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import warn
from wheelgraph_schema.model.errors import BadInputError, quoted
from wheelgraph_schema.model.presets import TargetPreset
from wheelgraph_schema.model.targets import Target, parse_target

_PRESETS = {preset.lower().replace("_", "-"): preset for preset in TargetPreset}
_ASSUMED = {
    (True, True): "this machine",
    (True, False): "this machine's Python",
    (False, True): "this machine's platform",
}
_HOW = "--target rpi-bookworm-armv7, or --python 3.12 --platform manylinux_2_36_x86_64"


class GivenTarget(NamedTuple):
    """A target, and the GraphQL input that describes it."""

    target: Target
    as_input: dict[str, str | None]


def add_target(
    parser: argparse.ArgumentParser, about: str = "The machine to install on, if not this one"
) -> None:
    group = parser.add_argument_group("target", f"{about}: {_HOW}.")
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


def read_target(arguments: argparse.Namespace) -> GivenTarget:
    """The machine that the flags name. What they leave open is as on this one, and it says so."""
    preset, python, platform = None, arguments.python, arguments.platform
    assumed = ""
    if arguments.target is not None:
        preset = _PRESETS.get(arguments.target.lower().replace("_", "-"))
        if preset is None:
            raise CommandError(
                f"--target: {quoted(arguments.target)} is not one of {', '.join(_PRESETS)}"
            )
    elif python is None or platform is None:
        assumed = _ASSUMED[python is None, platform is None]
        python = _this_python() if python is None else python
        platform = _this_platform() if platform is None else platform
    try:
        target = parse_target(preset, python, platform)
    except BadInputError as error:
        raise CommandError(error.problem) from None
    if assumed:
        warn(f"Using {assumed}: {target.label}.")
    return GivenTarget(target, {"preset": preset, "python": python, "platform": platform})


def _this_python() -> str:
    if sys.implementation.name != "cpython":
        raise CommandError(f"this is not CPython, so name the machine to install on: {_HOW}")
    free_threaded = "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else ""
    return "{}.{}.{}".format(*sys.version_info) + free_threaded


def _this_platform() -> str:
    """The newest tag that this machine supports. `linux_*` says nothing of its libc."""
    return min(platform_tags(), key=lambda tag: tag.startswith("linux_"))
