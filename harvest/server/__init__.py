"""`harvest serve`: the library with its controls, and each mirror on an origin of its own."""
