"""GraphiQL, for a browser that opens the GraphQL route."""

from starlette.responses import HTMLResponse
from starlette.routing import BaseRoute
from starlette.types import ASGIApp
from strawberry.http.ides import get_graphql_ide_html

from wheelgraph.settings import Settings


def graphiql_page(settings: Settings) -> ASGIApp:
    return HTMLResponse(get_graphql_ide_html("graphiql"), headers={"vary": "Accept"})


def graphiql_routes() -> list[BaseRoute]:
    """The files that the page loads."""
    return []
