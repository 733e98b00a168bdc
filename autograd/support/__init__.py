"""What the rest stands on, and a reader of the core can do without."""
