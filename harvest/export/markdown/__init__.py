"""Markdown: a file for each page."""
