"""Good classifiers, without proof: starts, local descent and the incumbent."""
