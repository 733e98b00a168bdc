"""Values in bulk: arrays of them, NumPy's functions on them, and the vectors inside a dense layer."""
