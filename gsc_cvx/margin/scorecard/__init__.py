"""The scorecard's solver: Newton's method on histograms, and a search over the columns' options."""
