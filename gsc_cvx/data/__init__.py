"""Dense, sparse, operator and Dask matrices. `matrix.Matrix` is what they have in common."""
