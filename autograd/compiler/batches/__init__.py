"""A function of one example, run on batches of rows: what `predict`, `fit` and `objective` stand on.

`recording` captures the function and, for a loss, its gradient. `rows` puts that program into a loop with one row in
each vector lane. `evaluating` runs it over all rows, and `mapping` writes that loop for `Program.map`. `steps` wraps it
in the steps of gradient descent, with the update that `rules` has recorded, and `descent` runs those. All of it is
ordinary statements, for the one backend.
"""
