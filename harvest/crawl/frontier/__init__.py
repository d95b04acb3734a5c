"""Which URLs are queued, and which of them a worker gets next."""
