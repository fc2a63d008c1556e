# One batch after another, without Dask.
kind: serial
