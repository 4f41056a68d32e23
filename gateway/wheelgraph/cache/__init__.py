"""Freshness, single flight and the shared tier."""
