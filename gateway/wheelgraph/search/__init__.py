"""Package search, over an SQLite index of names, downloads and descriptions."""
