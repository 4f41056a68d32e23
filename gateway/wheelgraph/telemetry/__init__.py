"""What the gateway reports of its work: events, and the metrics, logs and traces made of them."""
