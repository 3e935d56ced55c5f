"""Dense, sparse, operator and Dask matrices, and their centring."""
