"""What a team might add to the schema: one of each thing that Strawberry offers."""

import asyncio
import enum
from collections.abc import AsyncGenerator
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated, Generic, TypeVar

import strawberry
from graphql import GraphQLError
from strawberry.directive import DirectiveLocation, DirectiveValue
from strawberry.extensions import FieldExtension, SchemaExtension
from strawberry.permission import BasePermission
from strawberry.scalars import JSON

from wheelgraph_schema import File, Package, Release

T = TypeVar("T")


class Text(str):
    """As template engines return."""


class IsStaff(BasePermission):
    message = "Staff only."
    error_extensions = {"code": "FORBIDDEN"}  # noqa: RUF012

    def has_permission(self, source, info, **kwargs):
        request = info.context.request
        return request is not None and request.headers.get("x-role") == "staff"


class Shout(FieldExtension):
    async def resolve_async(self, next_, source, info, **kwargs):
        return (await next_(source, info, **kwargs) or "").upper()


class Stages(SchemaExtension):
    """Reports the stages that an operation went through."""

    def on_operation(self):
        self.stages = ["operation"]
        yield

    def on_parse(self):
        self.stages.append("parse")
        yield

    def on_validate(self):
        self.stages.append("validate")
        yield

    async def on_execute(self):
        self.stages.append("execute")
        yield

    def get_results(self):
        return {"stages": self.stages}


class HideLicenses(SchemaExtension):
    def resolve(self, next_, root, info, *args, **kwargs):
        return "hidden" if info.field_name == "licenseName" else next_(root, info, *args, **kwargs)


@strawberry.directive(locations=[DirectiveLocation.FIELD])
def backwards(value: DirectiveValue[str]) -> str:
    return value[::-1]


@strawberry.enum
class Tier(enum.Enum):
    GOLD = 1
    SILVER = "second"


@strawberry.interface
class Named:
    label: str


@strawberry.type
class Box(Generic[T]):
    items: list[T]


@strawberry.federation.type(keys=["label"])
class Team(Named):
    tier: Tier = Tier.GOLD
    founded: datetime = datetime(2020, 1, 2, tzinfo=UTC)
    budget: Decimal = Decimal("1.50")

    @classmethod
    def resolve_reference(cls, label):
        return cls(label=label)

    @strawberry.field
    def number_as_text(self) -> str:
        return 7

    @strawberry.field
    def markup(self) -> str:
        return Text("<b>")

    @strawberry.field
    def grid(self) -> list[list[int | None]]:
        return [[1, None], [ValueError("not a cell")]]

    @strawberry.field
    def settings(self) -> JSON:
        return {"on": [True]}

    @strawberry.field
    def place(self, info: strawberry.Info) -> str:
        return f"{info.field_name} at {info.path.as_list()} of {len(info.selected_fields)}"

    @strawberry.field
    def missing(self) -> str:
        return None

    @strawberry.field
    def refused(self) -> str | None:
        raise GraphQLError("Not today.", extensions={"code": "CLOSED"})

    @strawberry.field
    async def counted(self) -> list[int]:
        async def count() -> AsyncGenerator[int, None]:
            yield 1

        return count()

    @strawberry.field
    async def slow(self) -> str:
        try:
            async with asyncio.timeout(0.001):
                await asyncio.sleep(30)
        except TimeoutError:
            return "gave up"

    @strawberry.field(extensions=[Shout()])
    async def motto(self, info: strawberry.Info, name: str) -> str | None:
        package = await info.context.package(name)
        return package and await package.summary()

    @strawberry.field
    async def uses(self, info: strawberry.Info, name: str) -> Package | None:
        return await info.context.package(name)

    @strawberry.field
    async def wheel(self, info: strawberry.Info) -> File:
        release = await (await info.context.package("demo-units")).latest_release()
        return (await release.files())[0]


@strawberry.type
class Person(Named):
    friends: Box[Team]


@strawberry.type
class AddedQuery:
    @strawberry.field
    def team(self, tier: Tier = Tier.SILVER) -> Team | None:
        return Team(label="core", tier=tier)

    @strawberry.field
    def everyone(self) -> list[Named]:
        return [Team(label="a"), Person(label="b", friends=Box(items=[Team(label="c")]))]

    @strawberry.field
    async def either(
        self, info: strawberry.Info, name: str
    ) -> Annotated[Person | Release, strawberry.union("Either")] | None:
        package = await info.context.package(name)
        return package and await package.latest_release()

    @strawberry.field(permission_classes=[IsStaff])
    async def flagship(self, info: strawberry.Info) -> Package | None:
        return await info.context.package("demo-units")
