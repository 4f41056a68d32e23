"""`wheelgraph query`."""

import argparse
import json
import sys
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.files import read_text
from wheelgraph.cli.shared.options import WITHOUT_A_SERVER, add_settings, read_settings
from wheelgraph.cli.shared.printing import write_json
from wheelgraph.cli.shared.run_query import open_client

EXAMPLES = """\
  wheelgraph query '{ package(name: "flask") { summary } }'
  wheelgraph query @releases.graphql --var name=numpy --var first=5

The exit status is 1 when the response has errors, and 2 when the command itself is wrong."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [QUERY | @FILE] [--var NAME=VALUE ...] [options]"
    parser.add_argument(
        "query", nargs="?", metavar="QUERY", help="Its text, or @FILE. Default: standard input."
    )
    parser.add_argument(
        "--var",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="A variable. Text needs no quotes; give a list or an object as JSON.",
    )
    parser.add_argument("--operation-name", metavar="NAME", help="Which of several to run.")
    add_settings(parser, (*WITHOUT_A_SERVER, "schema"), without=["response_cache_size"])


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    text = _read_query(arguments.query)
    variables = _read_variables(text, arguments.var)
    with open_client(settings) as client:
        response = client.query(text, variables, arguments.operation_name)
    write_json(response)
    return 1 if "errors" in response else 0


def _read_query(given: str | None) -> str:
    if given is None and sys.stdin.isatty():
        raise CommandError("give a query, as an argument, as @FILE or on standard input")
    if given is None or given == "-":
        return read_text("-")
    return read_text(given[1:]) if given.startswith("@") else given


def _read_variables(text: str, assignments: list[str]) -> dict[str, Any]:
    types = _declared_types(text)
    variables = {}
    for assignment in assignments:
        name, equals, value = assignment.removeprefix("$").partition("=")
        if not name or not equals:
            raise CommandError(f"--var {assignment}: write it as NAME=VALUE")
        if types is not None and name not in types:
            raise CommandError(f"--var {name}: the query declares no ${name}")
        variables[name] = _read_value(value, (types or {}).get(name, ""))
    return variables


def _declared_types(text: str) -> dict[str, str] | None:
    """Each variable's type, or None if the text does not parse, which running it will report."""
    import graphql

    try:
        document = graphql.parse(text)
    except (graphql.GraphQLError, RecursionError):
        return None
    return {
        variable.variable.name.value: graphql.print_ast(variable.type)
        for operation in document.definitions
        if isinstance(operation, graphql.OperationDefinitionNode)
        for variable in operation.variable_definitions or ()
    }


def _read_value(value: str, declared_type: str) -> Any:
    """A value read by its declared type, so that the version 1.10 never becomes the number 1.1."""
    is_list = declared_type.startswith("[")
    if declared_type.strip("[]!") in ("String", "ID") and not (is_list and value.startswith("[")):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value
