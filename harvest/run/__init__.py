"""One invocation: its phases, how it stops, and its result."""
