"""Branch and bound under a smooth loss, on many boxes at a time."""
