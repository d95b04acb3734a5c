"""Replies that come from a web archive, in place of the live site."""
