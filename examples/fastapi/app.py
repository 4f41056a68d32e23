"""A FastAPI app that mounts the gateway, with a field of its own behind a permission."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import strawberry
from fastapi import FastAPI
from strawberry.permission import BasePermission

from wheelgraph import create_app
from wheelgraph_schema import Package, build_schema

STAFF_KEY = os.environ["STAFF_KEY"]
FLAGSHIP = os.environ.get("FLAGSHIP", "flask")


class IsStaff(BasePermission):
    message = "Only staff may see this."

    def has_permission(self, source: Any, info: strawberry.Info, **kwargs: Any) -> bool:
        request = info.context.request  # None when the query did not come over HTTP.
        given = request.headers.get("x-staff-key", "") if request else ""
        return bool(given) and secrets.compare_digest(given.encode(), STAFF_KEY.encode())


@strawberry.type
class Ours:
    @strawberry.field(permission_classes=[IsStaff], description="The package we depend on most.")
    async def flagship(self, info: strawberry.Info) -> Package | None:
        return await info.context.package(FLAGSHIP)


gateway = create_app(schema=build_schema(query=Ours))


@asynccontextmanager
async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
    yield
    await gateway.aclose()  # A mounted app gets no lifespan of its own.


app = FastAPI(lifespan=lifespan)
app.mount("/packages", gateway)


@app.get("/")
def home() -> dict[str, str]:
    return {"graphql": "/packages/graphql"}
