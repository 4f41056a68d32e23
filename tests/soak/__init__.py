"""Two replicas under mixed queries, while their sources and their cache server fail."""
