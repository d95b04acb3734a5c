"""Drives the browser. It knows nothing of projects or of the crawl."""
