"""Writes a solved plan in the formats that installers read."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING, Any

import tomli_w

from wheelgraph_schema.model.enums import PIWHEELS
from wheelgraph_schema.model.versions import read_version

if TYPE_CHECKING:
    from wheelgraph_schema.types.install import InstallPlan, InstallPlanEntry

# pip decodes the whole file as an early comment says, and in UTF-7 `+AAo-` is a new line.
_CODING = re.compile(r"coding(?=[:=])")


async def requirements_txt(plan: "InstallPlan") -> str:
    heading = _heading(plan)
    # Not as --extra-index-url, with which pip would take a namesake from any of the indexes.
    added: defaultdict[str, list[str]] = defaultdict(list)
    for entry in plan.entries:
        if not (index := await entry.release.package.index()).is_default:
            url = await _index_url(entry)
            added[f"{index.label} ({url})" if url else index.label].append(
                entry.release.package_name
            )
    heading += "".join(_comment(f"Needs {k} for {', '.join(names)}.") for k, names in added.items())
    if any(entry.file.source is PIWHEELS for entry in plan.entries):
        heading += _comment("Needs piwheels as an extra index, as on Raspberry Pi OS.")
    return heading + "".join(map(_pinned_with_hashes, plan.entries))


async def pylock_toml(plan: "InstallPlan") -> str:
    environment = plan.target.environment
    lock = {
        "lock-version": "1.0",
        # Not the processor: a 32-bit system on a 64-bit kernel reports the kernel's.
        "environments": [f"sys_platform == '{environment['sys_platform']}'"],
        "requires-python": f"=={environment['python_version']}.*",
        "created-by": "wheelgraph",
        "packages": [await _locked(entry) for entry in plan.entries],
    }
    return _heading(plan) + tomli_w.dumps(lock)


def _heading(plan: "InstallPlan") -> str:
    lines = [f"Resolved by Wheelgraph for {plan.target.label}.", *plan.notes]
    if needed := plan.known_apt_dependencies():
        lines.append(f"First: sudo apt install {' '.join(needed)}")
    return "".join(map(_comment, lines))


def _comment(text: str) -> str:
    """A comment line. A package's author may have written the text, so it cannot end the line."""
    printable = "".join(c if c.isascii() and c.isprintable() else "?" for c in text)
    return f"# {_CODING.sub('coding ', printable)}\n"


def _pinned_with_hashes(entry: "InstallPlanEntry") -> str:
    name, version = entry.release.package_name, entry.release.version.strip()
    extras = f"[{','.join(entry.extras)}]" if entry.extras else ""
    operator = "==" if read_version(version) else "==="
    # Every usable file is allowed: where both sources have one, pip may take either.
    hashes = sorted(
        {f"--hash={each}" for file in entry.alternatives if (each := file.hash_for_pip())}
    )
    lines = " \\\n    ".join([f"{name}{extras}{operator}{version}", *hashes])
    via = f"    # via {', '.join(entry.required_by_names)}\n" if entry.required_by_names else ""
    return f"{lines}\n{via}"


async def _index_url(entry: "InstallPlanEntry") -> str | None:
    package = entry.release.package
    document = await (package.builds() if entry.file.source is PIWHEELS else package.project())
    return None if document is None else document.index_url


async def _locked(entry: "InstallPlanEntry") -> dict[str, Any]:
    file, version = entry.file, read_version(entry.release.version)
    hashes = {"sha256": file.sha256} if file.sha256 else file.hashes()
    if not hashes:
        reason = f"it gives no hash for {file.filename}, and a lock file needs one"
        raise await file.unavailable(entry.release.package.context, reason)
    download = _given(name=file.filename, url=file.url, size=file.size, hashes=hashes)
    return _given(
        name=entry.release.package_name,
        version=version and str(version),
        index=await _index_url(entry),
        sdist=download if entry.needs_build else None,
        wheels=None if entry.needs_build else [download],
    )


def _given(**fields: object) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value is not None}
