"""pip and uv, cut off from this machine's configuration and aimed at a stand-in."""

import io
import json
import os
import platform
import subprocess
import sys
import zipfile

from packaging.tags import platform_tags
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tests.support.gateways import clean_environment
from tests.support.indexes import metadata_text

THIS_MACHINE = {
    "python": platform.python_version(),
    "platform": next(tag for tag in platform_tags() if not tag.startswith("linux_")),
}


def run_isolated(command):
    environment = {
        name: value
        for name, value in clean_environment().items()
        if not name.startswith(("PIP_", "UV_"))
    }
    environment |= {"PIP_CONFIG_FILE": os.devnull, "NETRC": os.devnull}
    return subprocess.run(
        list(map(str, command)),
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def pip_install(index_url, *arguments, cache=None):
    return run_isolated(
        [
            *(sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--quiet"),
            *(["--cache-dir", cache] if cache else ["--no-cache-dir"]),
            *("--ignore-installed", "--index-url", f"{index_url}/simple/", *arguments),
        ]
    )


def uv_pip(command, index_url, *arguments, cache=None):
    return run_isolated(
        [
            *(find_uv_bin(), "pip", command, "--no-config", "--no-python-downloads"),
            *(["--cache-dir", cache] if cache else ["--no-cache"]),
            *("--python", sys.executable, "--default-index", f"{index_url}/simple/", *arguments),
        ]
    )


def pip_report(index_url, *arguments, cache=None):
    """What pip would install, by name; None when it finds that nothing fits."""
    done = pip_install(index_url, "--dry-run", "--report", "-", *arguments, cache=cache)
    if "ResolutionImpossible" in done.stderr or "No matching distribution" in done.stderr:
        return None
    if "RecursionError" in done.stderr:
        raise RecursionError("pip crashed, as it does on some cycles")
    assert done.returncode == 0, done.stderr
    items = json.loads(done.stdout)["install"]
    return {canonicalize_name(item["metadata"]["name"]): item for item in items}


def versions_in(report):
    return report and {name: item["metadata"]["version"] for name, item in report.items()}


def installable(name, version, *requirements, builder="upstream", **headers):
    """The `metadata` and `content` of a real wheel. Another `builder` gives other bytes."""
    metadata = metadata_text(name, version, *requirements, **headers)
    module = name.replace("-", "_")
    about = f"{module}-{version}.dist-info"
    members = {
        f"{module}.py": f"BUILDER = {builder!r}\n",
        f"{about}/METADATA": metadata,
        f"{about}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    members[f"{about}/RECORD"] = "".join(f"{path},,\n" for path in [*members, f"{about}/RECORD"])
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as packed:
        for path, text in members.items():
            packed.writestr(zipfile.ZipInfo(path), text)
    return {"metadata": metadata, "content": archive.getvalue()}
