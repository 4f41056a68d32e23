"""The SQLite file of the disk cache. A child process serves `Disk` by calling `answer`.

It imports little of the gateway, so that it starts quickly. Its operations are those of `Store`.
"""

import contextlib
import os
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from time import time, time_ns
from typing import Any

from wheelgraph.runtime.files import remove_or_empty

VERSION = 1
FILE_NAME = f"cache-{VERSION}.sqlite3"
LOCK_TIMEOUT = 1.0

_SCHEMA = (
    # Rows are replaced rather than updated, so their ids give the order in which to evict them.
    "CREATE TABLE entries (key TEXT UNIQUE, expires_at REAL, value BLOB)",
    "CREATE INDEX entries_by_expiry ON entries (expires_at)",
    "CREATE TABLE logs (log TEXT, position INTEGER, value BLOB, PRIMARY KEY (log, position))"
    " WITHOUT ROWID",
    f"PRAGMA user_version = {VERSION}",
)
_READS = {"ping", "get", "seconds_left", "end_of", "read_after"}
_PROBE = [("delete", "")]
_EVICTED_AT_ONCE = 8
_MOST_ROUNDS_OF_EVICTION = 200
"""A cache far over its size, as after that was lowered, shrinks over several writes."""
_LIVE = "FROM entries WHERE key = ?1 AND expires_at > ?2"
_WITH_PREFIX = "FROM entries WHERE key >= ?1 AND key < ?1 || '~'"

_READ_ONLY = "is read-only, so nothing new is kept in it"
_FULL = "is on a disk that is full or failing, so new documents may not be kept in it"
_REFUSALS = {
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CANTOPEN: _READ_ONLY,  # The journal could not be made.
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_IOERR: _FULL,
}


class UnusableError(Exception):
    """The file cannot be used. The message is the reason."""


class DamagedError(UnusableError):
    """The file is not a sound cache."""


class _RefusedError(UnusableError):
    """A write failed, though the file may still be read."""


class Database:
    """The file in `folder`, within `size` bytes. Call its operations inside a `transaction`."""

    def __init__(self, folder: Path, size: float) -> None:
        self.path = folder / FILE_NAME
        self._size = size
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def ping(self) -> bool:
        return True

    def get(self, key: str) -> bytes:
        value = self._one(f"SELECT value {_LIVE}", key, time())
        return value if isinstance(value, bytes) else b""

    def set(self, key: str, value: bytes, seconds: float) -> bool:
        if len(value) > self._size / 2:
            return False  # It would push out all the rest.
        self._execute("REPLACE INTO entries VALUES (?, ?, ?)", key, time() + seconds, value)
        return True

    def add(self, key: str, value: bytes, seconds: float) -> bool:
        return not self.seconds_left(key) and self.set(key, value, seconds)

    def delete(self, key: str) -> bool:
        self._execute("DELETE FROM entries WHERE key = ?", key)
        return True

    def renew(self, key: str, seconds: float) -> bool:
        return bool(value := self.get(key)) and self.set(key, value, seconds)

    def seconds_left(self, key: str) -> float:
        return float(self._one(f"SELECT expires_at - ?2 {_LIVE}", key, time()) or 0)

    def increment(self, key: str, amount: int) -> int:
        total = int(self.get(key) or 0) + amount
        self.set(key, b"%d" % total, self.seconds_left(key))
        return total

    def append(self, log: str, value: bytes, length: int) -> bool:
        # A new log starts from the time, so that readers of the one before it miss nothing.
        position = (self.end_of(log) or time_ns()) + 1
        self._execute("INSERT INTO logs VALUES (?, ?, ?)", log, position, value)
        self._execute("DELETE FROM logs WHERE log = ? AND position <= ?", log, position - length)
        return True

    def end_of(self, log: str) -> int:
        return int(self._one("SELECT max(position) FROM logs WHERE log = ?", log) or 0)

    def read_after(self, log: str, position: int) -> list[tuple[int, bytes]]:
        query = "SELECT position, value FROM logs WHERE log = ? AND position > ? ORDER BY position"
        return self._execute(query, log, position)

    def keys_starting(self, prefix: str) -> list[str]:
        found = self._execute(f"SELECT key {_WITH_PREFIX} AND expires_at > ?2", prefix, time())
        return [key for (key,) in found]

    def delete_starting(self, prefix: str) -> None:
        self._execute(f"DELETE {_WITH_PREFIX}", prefix)

    @contextlib.contextmanager
    def transaction(self, *, writes: bool, spares_disk: bool = False) -> Iterator[None]:
        """Opens the file if need be. Raises `UnusableError`.

        `spares_disk` writes no journal, so it works on a full disk, but a crash damages the file.
        """
        try:
            connection = self._connect()
            if writes:
                connection.execute(f"PRAGMA journal_mode = {'MEMORY' if spares_disk else 'DELETE'}")
            with connection:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield
                if writes:
                    self._evict()
        except OSError as error:
            raise UnusableError(f"it cannot be opened ({error.strerror})") from None
        except (sqlite3.Error, ValueError, TypeError, OverflowError) as error:
            raise _explain(error) from None

    def empty(self) -> None:
        """Writes an empty cache over the file, which takes no room. Failing that, it is removed."""
        try:
            if self.path.is_symlink():
                raise UnusableError("its target may be no cache")
            connection = self._connect()
            # `backup` would wait for a lock for ever, so the lock is taken first and kept.
            connection.executescript(
                "PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; END"
            )
            with contextlib.closing(sqlite3.connect(":memory:", isolation_level=None)) as blank:
                _set_up(blank)
                blank.backup(connection)
        except (sqlite3.Error, UnusableError, OSError, ValueError):
            self.remove()
        self.close()

    def remove(self) -> None:
        """Deletes the file, unless another process has already replaced the one that was open."""
        inode = self._inode
        self.close()
        if inode in (None, self._current_inode()):
            for path in (self.path.with_name(f"{FILE_NAME}-journal"), self.path):
                remove_or_empty(path)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = self._inode = None

    def _current_inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is not None and self._inode == self._current_inode():
            return self._connection
        self.close()
        self._inode = _create_privately(self.path)
        connection = sqlite3.connect(self.path, timeout=LOCK_TIMEOUT, isolation_level=None)
        try:
            _set_up(connection)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _execute(self, statement: str, *values: object) -> list[Any]:
        assert self._connection is not None
        return self._connection.execute(statement, values).fetchall()

    def _one(self, query: str, *values: object) -> Any:
        return rows[0][0] if (rows := self._execute(query, *values)) else None

    def _evict(self) -> None:
        oldest = "DELETE FROM entries WHERE rowid IN (SELECT rowid FROM entries {} LIMIT ?)"
        self._execute(oldest.format("WHERE expires_at <= ?"), time(), _EVICTED_AT_ONCE)
        allowed = self._size // self._one("PRAGMA page_size")
        if (pages := self._one("PRAGMA page_count")) <= allowed:
            return
        for _ in range(_MOST_ROUNDS_OF_EVICTION):
            if pages - self._one("PRAGMA freelist_count") <= allowed:
                break
            self._execute(oldest.format("ORDER BY rowid"), _EVICTED_AT_ONCE)
        for _ in range(int(min(pages - allowed, self._one("PRAGMA freelist_count")))):
            self._execute("PRAGMA incremental_vacuum(1)")  # Gives one page back to the system.


def _create_privately(path: Path) -> int:
    """Makes sure that the file exists and that only this user can read it, and gives its inode."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with contextlib.suppress(FileExistsError):
        path.touch(0o600, exist_ok=False)
    status = path.lstat()
    if sys.platform != "win32":
        # Whoever can write to it can change answers.
        if status.st_uid != os.geteuid():
            raise UnusableError("its file belongs to another user")
        if status.st_mode & 0o077:
            path.chmod(status.st_mode & 0o600)
    return path.stat().st_ino


def _set_up(connection: sqlite3.Connection) -> None:
    # A power cut may then damage the file, which costs a cache nothing but its contents.
    connection.execute("PRAGMA synchronous = OFF")
    connection.execute("PRAGMA secure_delete = OFF")
    if not (version := connection.execute("PRAGMA user_version").fetchone()[0]):
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            # Another process may have been quicker.
            if not (version := connection.execute("PRAGMA user_version").fetchone()[0]):
                for statement in _SCHEMA:
                    connection.execute(statement)
    if version not in (0, VERSION):
        raise UnusableError("it is of another version; `wheelgraph cache clear` replaces it")


def _explain(error: Exception) -> UnusableError:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return UnusableError("another process keeps it locked")
    if code in _REFUSALS:
        return _RefusedError(f"it {_REFUSALS[code]}")
    return DamagedError("it is damaged")


def _run(database: Database, commands: Sequence[Any], *, spares_disk: bool = False) -> list[object]:
    writes = any(name not in _READS for name, *_ in commands)
    with database.transaction(writes=writes, spares_disk=spares_disk):
        return [getattr(database, name)(*arguments) for name, *arguments in commands]


def _run_or_refuse(database: Database, commands: Sequence[Any]) -> tuple[list[object], str | None]:
    try:
        return _run(database, commands), None
    except _RefusedError as refusal:
        problem = str(refusal).removeprefix("it ")
    # One by one, as reads still work, and on a full disk so do purges and other small writes.
    results: list[object] = [None] * len(commands)
    for index, command in enumerate(commands):
        with contextlib.suppress(_RefusedError):
            [results[index]] = _run(database, [command], spares_disk=True)
    return results, problem


_database_in = cache(Database)


def answer(
    folder: Path, size: int, commands: Sequence[Any]
) -> tuple[list[object] | None, str | None]:
    """The results and any problem to log, or None and the reason why the file cannot be used."""
    database, commands = _database_in(folder, size), commands or _PROBE
    try:
        with contextlib.suppress(DamagedError):
            return _run_or_refuse(database, commands)
        database.close()  # Another process may have emptied it, and opening sets it up again.
        try:
            return _run_or_refuse(database, commands)
        except DamagedError:
            with contextlib.suppress(OSError):
                database.remove()
            return _run(database, commands), "was damaged, so it starts again empty"
    except UnusableError as error:
        database.close()
        return None, str(error)
