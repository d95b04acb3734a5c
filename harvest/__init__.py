"""Mirror a website into a folder that browses from disk."""

__version__ = "0.1.0"
