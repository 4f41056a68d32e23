"""One answer from two sources."""
