"""The results folder: zarr in, xarray out."""
