"""The settings of uv, Poetry and PDM in a pyproject.toml that bear on what is installed."""

from collections.abc import Iterable, Iterator

from wheelgraph.projects.items import Effect, Options, Skipped, skip
from wheelgraph.projects.pyproject_tables import Tools, Uv

_UV_HONOURED = {name.replace("_", "-") for name in Uv.__struct_fields__}
# Any other setting counts as one that changes the picks, so that a new one is never passed over.
_UV_HARMLESS = {
    *("package", "managed", "conflicts", "dependency-groups", "required-version", "add-bounds"),
    *("build-backend", "build-constraint-dependencies", "config-settings", "extra-build-variables"),
    *("config-settings-package", "extra-build-dependencies", "no-build-isolation", "link-mode"),
    *("no-build-isolation-package", "compile-bytecode", "cache-dir", "cache-keys", "no-cache"),
    *("native-tls", "allow-insecure-host", "keyring-provider", "python-preference"),
    *("python-downloads", "publish-url", "check-url", "trusted-publishing", "concurrent-builds"),
    *("concurrent-downloads", "concurrent-installs", "reinstall", "reinstall-package"),
}
_PDM_HARMLESS = {"respect-source-order", "lock_inputs"}


def install_settings(uv: Uv) -> Iterator[Options]:
    """The settings that uv applies whenever it installs, even from a lock file."""
    for option, for_all, names in (
        ("--only-binary", uv.no_build, uv.no_build_package),
        ("--no-binary", uv.no_binary, uv.no_binary_package),
    ):
        if listed := [":all:"] if for_all else names:
            yield Options(None, "", [(option, ",".join(listed))])


def resolver_settings(tools: Tools, uv_keys: Iterable[str]) -> Iterator[Options | Skipped]:
    """The settings that a lock file already has worked in."""
    indexes = (*tools.uv.index, *tools.poetry.source, *tools.pdm.source)
    addresses = [index.url for index in indexes if index.serves_any_package]
    for address in filter(None, (*addresses, tools.uv.index_url, *tools.uv.extra_index_url)):
        yield Options(None, f"the index {address}", [("--extra-index-url", address)])
    unknown = [f"tool.uv.{key}" for key in uv_keys if key not in _UV_HONOURED | _UV_HARMLESS]
    unknown += [f"tool.pdm.resolution.{k}" for k in tools.pdm.resolution if k not in _PDM_HARMLESS]
    for key in unknown:
        reason = "This setting is not honoured, and may change the picks. A lock file settles them."
        yield skip(None, key, reason, Effect.MAY_DIFFER)
