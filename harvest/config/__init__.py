"""The schema of a config, and the way from YAML to it."""
