"""How inner loops are compiled."""
