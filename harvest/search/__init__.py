"""Full-text search: one index, read by the command and by the page."""
