"""The documents that resolvers read: their names, their records, and how two sources merge."""
