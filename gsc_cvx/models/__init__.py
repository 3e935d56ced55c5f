"""Reading other people's models."""
