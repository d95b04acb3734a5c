"""Makes site/ from the records."""
