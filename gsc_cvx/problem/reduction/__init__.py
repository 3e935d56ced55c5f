"""A regression as least squares on the unit sphere."""
