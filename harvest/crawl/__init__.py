"""The thread pool, the frontier, and the steps that a worker takes for one URL."""
