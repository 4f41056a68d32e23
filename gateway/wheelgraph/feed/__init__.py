"""The feed of new releases, which subscriptions follow."""
