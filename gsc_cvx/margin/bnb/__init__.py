"""Branch and bound on the directions of the movable weights."""
