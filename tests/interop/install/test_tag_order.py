"""Our tags, best first, against those that pip's own code gives on each kind of machine."""

import re
import subprocess
import sys
import sysconfig

import pytest
from pip._internal.utils.compatibility_tags import get_supported
from pip._vendor.packaging import _manylinux, _musllinux, tags

from tests.interop.install.installers import THIS_MACHINE
from wheelgraph_schema.model.targets import parse_target

PYTHONS = {"3.7": "cp37m", "3.9": "cp39", "3.13": "cp313", "3.13t": "cp313t", "3.15t": "cp315t"}
PLATFORMS = [
    *("manylinux_2_36_x86_64", "manylinux_2_12_i686", "manylinux_2_41_aarch64"),
    *("manylinux_2_31_armv7l", "manylinux_2_36_armv8l", "manylinux_2_36_armv6l"),
    *("manylinux_2_28_ppc64le", "manylinux_2_39_riscv64", "linux_armv6l"),
    *("musllinux_1_2_x86_64", "musllinux_1_1_aarch64", "musllinux_1_2_armv7l"),
    *("macosx_14_0_arm64", "macosx_26_0_arm64", "macosx_13_0_x86_64", "macosx_10_15_x86_64"),
    *("win_amd64", "win_arm64", "win32"),
]
_UNCACHED_GLIBC_VERSION = _manylinux._get_glibc_version.__wrapped__


def ours(python, platform):
    return ["-".join(tag) for tag in parse_target(None, python, platform).tag_ranks]


def pips(monkeypatch, python, platform):
    """pip's --platform does not stand for older libcs, so Linux is faked where pip probes it."""
    linux = re.fullmatch(r"(?:(many|musl)linux_(\d+)_(\d+)|linux)_(.+)", platform)
    if linux:
        libc, major, minor, machine = linux.groups()
        glibc = f"2.{minor}" if libc == "many" else None
        musl = (
            _musllinux._parse_musl_version(f"musl libc\nVersion {major}.{minor}.0")
            if libc == "musl"
            else None
        )
        monkeypatch.setattr(sysconfig, "get_platform", lambda: f"linux-{machine}")
        monkeypatch.setattr(_manylinux, "_glibc_version_string", lambda: glibc)
        monkeypatch.setattr(_manylinux, "_get_glibc_version", _UNCACHED_GLIBC_VERSION)
        monkeypatch.setattr(_manylinux, "_is_linux_armhf", lambda _executable: True)
        monkeypatch.setattr(_manylinux, "_is_linux_i686", lambda _executable: True)
        monkeypatch.setattr(_musllinux, "_get_musl_version", lambda _executable: musl)
        monkeypatch.setattr(tags, "platform_tags", lambda: tags._linux_platforms(is_32bit=False))
    version = python.removesuffix("t").replace(".", "")
    return get_supported(version, None if linux else [platform], "cp", [PYTHONS[python]])


@pytest.mark.parametrize("platform", PLATFORMS)
def test_each_kind_of_platform(monkeypatch, platform):
    for python in PYTHONS:
        expected = dict.fromkeys(map(str, pips(monkeypatch, python, platform)))
        assert ours(python, platform) == list(expected), python


def test_this_machine_as_pip_reports_it():
    command = [sys.executable, "-m", "pip", "--isolated", "debug", "--verbose"]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert ours(**THIS_MACHINE) == report.partition("Compatible tags:")[2].split()[1:]
