"""`wheelgraph schema`."""

import argparse
import sys

from wheelgraph.cli.shared.options import add_settings, read_settings

EXAMPLES = """\
  wheelgraph schema > schema.graphql
  wheelgraph schema --subgraph --type-prefix Py"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--subgraph", action="store_true", help="With federation directives, for composition."
    )
    add_settings(parser, ["schema"])


def run(arguments: argparse.Namespace) -> int:
    from wheelgraph_schema import print_sdl

    settings = read_settings(arguments)
    sdl = print_sdl(
        subgraph=arguments.subgraph,
        node_field=not settings.no_node_field,
        type_prefix=settings.type_prefix,
    )
    sys.stdout.write(sdl)
    return 0
