"""Hand-shaped machine code for two kinds of nest that plain loops do badly: `products` and `transposes`.

Each is written as a function on first use, so equal nests share their code.
"""
