"""Audits: what is known against the packages that a file names."""
