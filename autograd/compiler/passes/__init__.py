"""From a recorded program to the one that runs. `pipeline` gives the order, and each other file is one pass."""
