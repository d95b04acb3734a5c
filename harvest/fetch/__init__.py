"""One request and its reply: asking, receiving, parsing and recording."""
