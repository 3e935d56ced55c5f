"""Branch and bound over boxes, whatever the problem."""
