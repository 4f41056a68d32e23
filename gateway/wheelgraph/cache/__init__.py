"""Documents in memory, and the shared tier behind it: SQLite on disk, or Valkey."""
