"""`wheelgraph cache`."""

import argparse
from contextlib import closing
from pathlib import Path

from wheelgraph.cache.shared import keys
from wheelgraph.cache.shared.changes import LOG_LENGTH, Purge, encode_change
from wheelgraph.cache.shared.database import Database, UnusableError
from wheelgraph.cli import CommandError
from wheelgraph.cli.shared.options import add_common_settings, read_settings
from wheelgraph.cli.shared.printing import counted, readable_size, table, warn, write_lines
from wheelgraph.runtime.files import remove_or_empty
from wheelgraph.search.files import FOLDER_NAME
from wheelgraph.settings import MIB, Settings
from wheelgraph_schema.model.errors import BadInputError
from wheelgraph_schema.model.names import parse_name

EXAMPLES = """\
  wheelgraph cache info          where it is, and how much it holds
  wheelgraph cache clear flask   forget one package
  wheelgraph cache clear         forget everything"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s (info | clear [NAME]) [options]"
    parser.add_argument("action", choices=["info", "clear"], help="What to do.")
    parser.add_argument("name", nargs="?", metavar="NAME", help="The package to forget.")
    add_common_settings(parser, ["cache_dir", "cache_dir_size"])


def run(arguments: argparse.Namespace) -> int:
    settings = read_settings(arguments)
    if settings.cache_dir is None:
        raise CommandError("there is no cache on disk, as --cache-dir is off")
    if arguments.action == "info" and arguments.name is not None:
        raise CommandError("info takes no name")
    if settings.cache_url is not None:
        warn("warning: WHEELGRAPH_CACHE_URL is set, and this command does not look at that server.")
    # No bound, so that looking after a server's larger cache does not cut it down.
    with closing(Database(settings.cache_dir, size=2**62)) as database:
        try:
            if arguments.action == "info":
                lines = _describe(database, settings)
            elif arguments.name is None:
                lines = _clear_all(database)
            else:
                lines = _clear_package(database, parse_name(arguments.name))
        except BadInputError as error:
            raise CommandError(error.problem) from None
        except (UnusableError, OSError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise CommandError(f"cannot use the cache in {settings.cache_dir}: {reason}") from None
    write_lines(lines)
    return 0


def _describe(database: Database, settings: Settings) -> list[str]:
    documents, size = [], 0
    if database.path.exists():
        with database.transaction(writes=False):
            documents = database.keys_starting(keys.documents_prefix())
        size = database.path.stat().st_size
    packages = set(map(keys.package_in, documents)) - {""}
    rows = [
        ["Folder", str(database.path.parent)],
        ["Size", f"{size / MIB:,.1f} MiB of {settings.cache_dir_size:,g} MiB"],
        ["Documents", f"{len(documents):,}"],
        ["Packages", f"{len(packages):,}"],
    ]
    if search_size := _size_of(database.path.with_name(FOLDER_NAME)):
        rows.append(["Search index", f"{search_size / MIB:,.1f} MiB more"])
    return table(rows)


def _size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.glob("*"))


def _clear_all(database: Database) -> list[str]:
    if size := _size_of(search := database.path.with_name(FOLDER_NAME)):
        if search.is_symlink():
            raise UnusableError(f"its {FOLDER_NAME} folder is a link")
        for file in search.iterdir():
            remove_or_empty(file)
    if database.path.exists():
        size += database.path.stat().st_size
        database.empty()
        with database.transaction(writes=True, spares_disk=True):
            _tell_servers(database, Purge(None))
    elif not size:
        return [f"There is no cache in {database.path.parent}."]
    return [f"Removed {readable_size(size)} from {database.path.parent}."]


def _clear_package(database: Database, name: str) -> list[str]:
    if not database.path.exists():
        return [f"There is no cache in {database.path.parent}."]
    with database.transaction(writes=True, spares_disk=True):
        count = len(database.keys_starting(keys.documents_prefix(name)))
        database.delete_starting(keys.documents_prefix(name))
        database.delete(keys.generation_key(name))
        _tell_servers(database, Purge(name))
    return [f"Removed {counted(count, 'document')} about {name}."]


def _tell_servers(database: Database, purge: Purge) -> None:
    database.append(keys.PURGES, encode_change(purge), LOG_LENGTH)
