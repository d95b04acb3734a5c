"""Many projects in one command, on this machine or on a Dask cluster."""
