"""From a recorded graph to machine code.

    tracing, lowering -> tape -> interpreter                       (the reference, and the way without llvmlite)
                              -> native: schedule -> LLVM IR -> jit

`program` wraps a tape for users. `descent` sums a tape's gradients over batches of rows and applies an update. Nothing
here knows a derivative: a gradient arrives as one more graph.
"""
