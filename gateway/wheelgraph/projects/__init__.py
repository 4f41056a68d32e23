"""Projects: what their requirements files, pyproject.toml and lock files would install.

All of it is pure: texts go in and a `Project` comes out, with no I/O and no pause.
"""
