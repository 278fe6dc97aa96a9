"""Starting a Dask cluster, or connecting to one."""
