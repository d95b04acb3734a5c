"""The connector and its transports."""
