"""Makes a site's scripts run from disk: the runtime, what it reads, and the edits that call it."""
