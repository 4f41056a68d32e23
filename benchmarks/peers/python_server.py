"""python_server.py strawberry|bare PORT DATA, under the same uvicorn settings as the gateway."""

import gc
import json
import sys
from pathlib import Path

import uvicorn


def bare_app(data):
    """The floor: it reads the request, and sends bytes that it already has."""
    answers = {request.encode(): answer.encode() for request, answer in data.items()}
    content_type = (b"content-type", b"application/json; charset=utf-8")

    async def app(scope, receive, send):
        message = await receive()
        request = message.get("body", b"")
        while message.get("more_body"):
            message = await receive()
            request += message.get("body", b"")
        body = answers.get(request, b"")
        headers = [content_type, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        await send({"type": "http.response.body", "body": body})

    return app


def strawberry_app(data):
    """Strawberry as it comes: its own view and executor, over prebuilt objects."""
    import strawberry
    from strawberry.asgi import GraphQL
    from strawberry.utils.str_converters import to_snake_case

    @strawberry.type
    class File:
        filename: str
        kind: str
        url: str | None
        size: int | None
        sha256: str | None
        md5: str | None
        uploaded_at: str | None
        requires_python: str | None
        is_yanked: bool
        python_version_label: str | None

    @strawberry.type
    class Release:
        version: str
        files: list[File] | None

    @strawberry.type
    class ReleaseConnection:
        nodes: list[Release]

    @strawberry.federation.type(keys=["name"])
    class Package:
        name: str
        summary: str | None
        latest_release: Release | None
        history: strawberry.Private[list[Release]]

        @strawberry.field
        def releases(self, first: int | None = None) -> ReleaseConnection | None:
            return ReleaseConnection(nodes=self.history[: first or 100])

        @classmethod
        def resolve_reference(cls, name):
            return packages.get(name)

    @strawberry.type
    class Query:
        @strawberry.field
        def package(self, name: str) -> Package | None:
            return packages.get(name)

    def release(given):
        files = [File(**{to_snake_case(k): v for k, v in f.items()}) for f in given["files"]]
        return Release(version=given["version"], files=files)

    packages = {
        given["name"]: Package(
            name=given["name"],
            summary=given["summary"],
            latest_release=release(given["latestRelease"]),
            history=list(map(release, given["releases"])),
        )
        for given in data
    }
    return GraphQL(strawberry.federation.Schema(Query, federation_version="2.7"))


if __name__ == "__main__":
    kind, port, path = sys.argv[1:]
    app = {"bare": bare_app, "strawberry": strawberry_app}[kind](json.loads(Path(path).read_text()))
    gc.freeze()
    quiet = {"log_level": "warning", "access_log": False, "server_header": False}
    uvicorn.run(app, port=int(port), lifespan="off", proxy_headers=False, ws="none", **quiet)
