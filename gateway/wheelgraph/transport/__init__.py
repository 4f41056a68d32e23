"""HTTP to a source: retries, the breaker, fair connections and bounded bodies."""
