"""Resolutions: which files an installer would take on a target."""
