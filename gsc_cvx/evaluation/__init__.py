"""How any linear model does on users who respond to it."""
