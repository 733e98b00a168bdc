"""Running a program in NumPy. It stands in for the machine code where llvmlite is absent.

A loop whose rounds are independent runs many at once, along an axis of its own, so a statement inside three such loops
is one call of NumPy on arrays of three axes. `plans.py` prepares the statements, and `flow.py` runs them.
"""
