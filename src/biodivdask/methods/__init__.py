"""The methods. They know arrays only: no Dask, zarr or data files."""
