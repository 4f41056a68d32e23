"""`wheelgraph search`."""

import argparse
from typing import Any

from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.printing import table, warn, write_json, write_lines
from wheelgraph.cli.shared.run_query import add_source_settings, run_query
from wheelgraph_schema.model.slips import did_you_mean

_SEARCH = """
query ($text: String!, $first: Int!) {
  searchPackages(text: $text, first: $first) {
    nodes { name summary monthlyDownloads }
    suggestions { name }
    isComplete
  }
}"""
_CREDIT = "Summaries may come from ecosyste.ms, under CC BY-SA 4.0."

EXAMPLES = """\
  wheelgraph search yaml parser
  wheelgraph search django rest --limit 5 --format json"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TEXT ... [options]"
    parser.epilog = (
        "The first search builds an index of all names, which takes up to a minute on PyPI.\n"
        "Exit status: 0 with hits, 1 with none, 2 when that could not be found out."
    )
    parser.add_argument("words", nargs="+", metavar="TEXT", help="A name, or any words.")
    parser.add_argument(
        "--limit", type=int, default=20, metavar="N", help="How many hits, up to 100. Default: 20."
    )
    parser.add_argument(
        "--format", choices=["table", "json"], default="table", help="Default: table."
    )
    add_source_settings(parser)


def run(arguments: argparse.Namespace) -> int:
    if not 1 <= arguments.limit <= 100:
        raise CommandError(f"--limit must be 1 to 100, not {arguments.limit}")
    variables = {"text": " ".join(arguments.words), "first": arguments.limit}
    # The only errors inside the value are those of the ranking: it is off, or a warning names it.
    found, _ = run_query(arguments, "Searching, and indexing names if need be", _SEARCH, variables)
    if arguments.format == "json":
        write_json(found)
    else:
        _print(found)
    if not found["isComplete"]:
        warn("warning: only some of the packages were searched.")
    return 0 if found["nodes"] else 1 if found["isComplete"] else 2


def _print(found: dict[str, Any]) -> None:
    rows = [
        [hit["name"], _grouped(hit["monthlyDownloads"]), hit["summary"] or ""]
        for hit in found["nodes"]
    ]
    if rows:
        write_lines(table([["Package", "Monthly downloads", "Summary"], *rows], right_aligned=[1]))
    elif found["isComplete"]:
        write_lines(["No package matches."])
    if names := [each["name"] for each in found["suggestions"]]:
        write_lines([did_you_mean(names)])
    if any(summary for *_, summary in rows):
        write_lines(["", _CREDIT])


def _grouped(count: int | None) -> str:
    return "" if count is None else f"{count:,}"
