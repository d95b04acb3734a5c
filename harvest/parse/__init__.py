"""Bytes in, links and text out. Nothing here does I/O."""
