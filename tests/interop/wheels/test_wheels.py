"""Every locked dependency has a wheel for each supported system and Python."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]
PYTHONS = re.findall(r'Python :: (3\.\d+)"', (ROOT / "pyproject.toml").read_text())
PLATFORMS = [
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
]
LOCKS = ["requirements.txt", "requirements-otel.txt", "requirements-build.txt"]


def install_wheels(platform, python, folder):
    """Unpacks the wheels, as a dry run checks no hash. uv evaluates markers for the target."""
    command = [sys.executable, "-m", "uv", "pip", "install", "--target", folder]
    command += ["--only-binary", ":all:", "--require-hashes"]
    command += ["--python-platform", platform, "--python-version", python]
    command += [f"--requirement={lock}" for lock in LOCKS]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=600)


def test_the_classifiers_name_the_oldest_python_allowed():
    assert f'requires-python = ">={PYTHONS[0]}"' in (ROOT / "pyproject.toml").read_text()


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("platform", PLATFORMS)
def test_nothing_has_to_be_compiled(platform, python, tmp_path):
    result = install_wheels(platform, python, tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "uvloop").exists() == ("windows" not in platform)
