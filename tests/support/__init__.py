"""Stand-in indexes and ways to start a gateway, for the tests, the benchmark and the soak."""
