"""Which URLs belong in the mirror, and why."""
