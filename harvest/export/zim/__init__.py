"""ZIM, the format of Kiwix."""
