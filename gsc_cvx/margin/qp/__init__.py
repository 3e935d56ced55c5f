"""The node solver: a compiled dual active-set method for a box's quadratic program."""
