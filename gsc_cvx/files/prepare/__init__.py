"""From a table of cells to a problem's data."""
