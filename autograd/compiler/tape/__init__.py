"""Code without loops or branches, and the training of models.

    tracing -> lowering -> instructions -> interpreter    (the reference, and the way without llvmlite)
                                        -> code/          (machine code)

`runners` calls a tape on one row or on many. `descent` sums its gradients over batches of rows and applies an update.
"""
