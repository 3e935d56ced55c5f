"""Scorecards: columns cut into bins, points for each bin, and the problem of choosing them."""
