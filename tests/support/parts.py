"""A client that accepts answers in parts, and the merging of those parts."""

import json
from contextlib import ExitStack

ACCEPTS_PARTS = {"accept": "multipart/mixed;incrementalSpec=v0.2, application/json"}


class Parts(ExitStack):
    """A multipart response, which gives each part as soon as its boundary has come."""

    def __init__(self, gateway, query, *, method="POST", headers=ACCEPTS_PARTS, **variables):
        super().__init__()
        sent = {"json": {"query": query, "variables": variables}}
        sent = sent if method == "POST" else {"params": {"query": query}}
        self.response = self.enter_context(
            gateway.http.stream(method, gateway.url, headers=headers, timeout=30, **sent)
        )
        assert self.response.headers["content-type"].startswith("multipart/mixed;")
        self._parts = self._read()

    def _read(self):
        rest = b""
        for piece in self.response.iter_bytes():
            *parts, rest = (rest + piece).split(b"\r\n---")
            yield from (json.loads(part.partition(b"\r\n\r\n")[2]) for part in parts if part)
        assert rest == b"--\r\n"

    def next(self):
        return next(self._parts)

    def rest(self):
        return list(self._parts)


def merged(parts):
    """The response that a client makes of all the parts. Each fragment must have been completed."""
    whole, paths, errors = {"data": parts[0]["data"]}, {}, [*parts[0].get("errors", ())]
    for part in parts:
        paths |= {each["id"]: each["path"] for each in part.get("pending", ())}
        for item in part.get("incremental", ()):
            target = whole["data"]
            for key in (*paths[item["id"]], *item.get("subPath", ())):
                target = target[key]
            assert not target.keys() & item["data"].keys()
            target.update(item["data"])
            errors += item.get("errors", ())
        for item in part.get("completed", ()):
            del paths[item["id"]]
            errors += item.get("errors", ())
        whole |= {"extensions": part["extensions"]} if "extensions" in part else {}
        assert part.get("hasNext", False) == (part is not parts[-1])
    assert not paths
    return whole | ({"errors": errors} if errors else {})
