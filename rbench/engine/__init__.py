"""What is missing, in batches, through Dask, into the store."""
