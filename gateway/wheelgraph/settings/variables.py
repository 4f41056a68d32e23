"""Settings that are given as environment variables."""

from typing import Any

from pydantic_settings import EnvSettingsSource

PREFIX = "WHEELGRAPH_"


def variable_of(setting: str) -> str:
    return PREFIX + setting.upper()


class EnvironmentSource(EnvSettingsSource):
    """The environment, without the `WHEELGRAPH_PORT=tcp://…` that is not meant for the gateway.

    Kubernetes sets it for a Service called wheelgraph, and Docker for such a link. No other
    variable of theirs has the name of a setting.
    """

    def __call__(self) -> dict[str, Any]:
        found = super().__call__()
        if str(found.get("port")).startswith(("tcp://", "udp://", "sctp://")):
            del found["port"]
        return found
