"""A run in the formats of other tools. Each is made offline, from the store."""
