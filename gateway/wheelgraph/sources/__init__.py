"""Bytes from the indexes or a snapshot, turned into records. Upstream names end here."""
