"""A look into the disk cache from outside the gateway."""

import sqlite3
from contextlib import closing

from wheelgraph.cache.shared.database import FILE_NAME


class DiskCache:
    """It has the same methods as the tests' `Valkey`, so that one test can run on both."""

    def __init__(self, folder):
        self.folder, self.file = folder, folder / FILE_NAME
        self.settings = {"cache_dir": folder}
        self.flags = ["--cache-dir", folder]

    def connect(self):
        uri = f"{self.file.as_uri()}?mode=rw"
        return closing(sqlite3.connect(uri, timeout=30, isolation_level=None, uri=True))

    def _rows(self, query, *values):
        try:
            with self.connect() as connection:
                return [value for (value,) in connection.execute(query, values)]
        except sqlite3.OperationalError:  # It has not been made yet.
            return []

    def keys(self, pattern):
        return self._rows("SELECT key FROM entries WHERE key GLOB ?", f"wheelgraph:{pattern}")

    def documents(self, package="*"):
        return sorted(self.keys(f"*:document:{package}:*"))

    def get(self, key):
        return self._rows("SELECT value FROM entries WHERE key = ?", key)[0]

    def put(self, key, value):
        with self.connect() as connection:
            connection.execute("UPDATE entries SET value = ? WHERE key = ?", (value, key))

    def delete(self, key):
        with self.connect() as connection:
            connection.execute("DELETE FROM entries WHERE key = ?", (key,))
