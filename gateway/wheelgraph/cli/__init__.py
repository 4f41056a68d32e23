"""The `wheelgraph` command. A subcommand is a module with `EXAMPLES`, `add_arguments` and `run`."""

import argparse
import atexit
import gc
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from wheelgraph.cli.shared.printing import discard, warn

_DESCRIPTION = """One GraphQL API over Python package metadata from PyPI and piwheels.

examples:
  wheelgraph serve
  wheelgraph query '{ package(name: "flask") { summary } }'
  wheelgraph resolve flask --target rpi-bookworm-armv7
  wheelgraph audit requirements.txt"""
_COMMANDS = {
    "serve": "Start the server, with GraphiQL.",
    "query": "Run one query and print the JSON. Needs no server.",
    "search": "Find packages by their names, summaries and keywords.",
    "show": "Describe a package, one of its releases, or an advisory.",
    "diff": "Say what changed between two releases of a package.",
    "resolve": "Say what installing a project or some requirements on a machine would take.",
    "audit": "Check a project for known vulnerabilities.",
    "upgrade": "Plan the fewest changes that fix a project, or move it to another machine.",
    "record": "Save packages to a snapshot, for use with no network.",
    "cache": "Show or clear the documents that are kept on disk.",
    "schema": "Print the schema.",
}
_USAGE_ERROR = 2
_INTERRUPTED = 130


class CommandError(Exception):
    """Ends the command with this one line, after any `details`."""

    def __init__(self, message: str, details: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.details = details


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments and arguments[0] in _COMMANDS:
        return _run(arguments[0], arguments[1:])
    from importlib.metadata import version

    parser = argparse.ArgumentParser(
        prog="wheelgraph",
        description=_DESCRIPTION,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="`wheelgraph COMMAND --help` lists a command's flags.",
    )
    parser.add_argument(
        "--version", action="version", version=f"wheelgraph {version('wheelgraph')}"
    )
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        commands.add_parser(name, help=summary)
    parser.parse_args(arguments)
    parser.print_help(sys.stderr)
    return _USAGE_ERROR


def _run(name: str, arguments: list[str]) -> int:
    # `packaging` has Python read a marker's strings, and this warning quotes what it finds there.
    warnings.filterwarnings("ignore", ".*invalid (octal )?escape sequence")
    # Start-up makes many objects and little garbage, and at exit none of it needs collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # httpx would import its own command line, and with it click, rich and pygments.
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]
    try:
        # Only the command that runs is imported, which keeps start-up short.
        command = import_module(f"{__name__}.{name}")
        parser = argparse.ArgumentParser(
            prog=f"wheelgraph {name}",
            description=f"{_COMMANDS[name]}\n\nexamples:\n{command.EXAMPLES}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        command.add_arguments(parser)
        status: int = command.run(parser.parse_intermixed_args(arguments))
        sys.stdout.flush()
    except CommandError as error:
        for line in (*error.details, f"wheelgraph {name}: {error}"):
            warn(line)
        return _USAGE_ERROR
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        discard(sys.stdout)  # The reader has all it wants, as with `| head`.
        return 0
    except OSError as error:
        # Such as a full disk. Python's own status would be 1, which means "vulnerable".
        warn(f"wheelgraph {name}: {error}")
        try:
            sys.stdout.flush()
        except OSError:
            discard(sys.stdout)
        return _USAGE_ERROR
    return status
