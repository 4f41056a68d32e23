"""The tier that workers and replicas share, and its stores: SQLite on disk, and Valkey."""
