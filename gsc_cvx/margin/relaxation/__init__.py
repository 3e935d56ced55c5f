"""Solvers of the convex relaxation ‖w‖ ≤ t."""
