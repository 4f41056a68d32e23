"""The sources, each with its kinds of document, and snapshots. Upstream names end here."""
