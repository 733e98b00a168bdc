"""Machine code for programs with loops and branches.

`lanes` decides which loops run their rounds side by side in vector registers, and `parts` how the program is cut into
functions. `values`, `memory` and `flow` write the code, and `frames` runs it and answers its requests.
"""
