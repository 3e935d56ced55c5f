"""The node solver for smooth losses: sequential quadratic programming, on many boxes at once."""
