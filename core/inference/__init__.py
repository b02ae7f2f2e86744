"""Runs models over datasets: the one resumable loop, on this machine or a Dask cluster."""
