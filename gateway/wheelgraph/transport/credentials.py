"""A source's user name and password, which go to its own origin and nowhere else."""

import base64
from urllib.parse import quote

from wheelgraph_schema.model.urls import Origin, origin_of


class Credentials:
    """Basic authentication for one origin."""

    def __init__(self, origin: Origin, user: str, password: str) -> None:
        self._origin = origin
        pair = f"{user}:{password}"
        self._header = f"Basic {base64.b64encode(pair.encode()).decode()}"
        spellings = {pair, f"{quote(user, safe='')}:{quote(password, safe='')}"}
        spellings |= {spelling.removesuffix(":") for spelling in spellings}
        self._in_links = [f"//{spelling}@".encode() for spelling in spellings]

    def headers_for(self, url: str) -> dict[str, str]:
        return {"authorization": self._header} if origin_of(url) == self._origin else {}

    def remove_from(self, body: bytes) -> bytes:
        """The body without them. Some indexes repeat them in links, and bodies get saved."""
        for spelling in self._in_links:
            body = body.replace(spelling, b"//")
        return body
