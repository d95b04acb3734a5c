"""Mirror a website into a folder that browses from disk."""

from typing import TYPE_CHECKING

__version__ = "0.2.0"

if TYPE_CHECKING:
    from harvest.api import *  # noqa: F403
else:

    def __getattr__(name):
        """The API is imported on first use, or every command would load the whole engine."""
        from importlib import import_module

        # `from harvest import urls` asks here too, before it looks for a module.
        if (name[:1].isupper() or name == "__all__") and hasattr(api := import_module("harvest.api"), name):
            return getattr(api, name)
        raise AttributeError(f"module 'harvest' has no attribute {name!r}")
