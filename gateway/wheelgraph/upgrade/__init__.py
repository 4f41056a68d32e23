"""Plans the upgrade of a project."""
