"""The node solver for smooth losses: sequential quadratic programming, compiled."""
