"""The node solver for the hinge: a compiled dual active-set method, run depth first."""
