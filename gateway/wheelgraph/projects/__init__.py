"""Projects: what their requirements files, pyproject.toml and lock files would install."""
