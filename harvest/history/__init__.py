"""What changed between runs, earlier runs as folders, and the one way to delete."""
