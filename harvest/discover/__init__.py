"""Further starts, from the lists that a site keeps of itself."""
