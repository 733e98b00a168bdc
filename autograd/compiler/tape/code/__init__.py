"""Machine code for tapes, written as LLVM IR text.

A tape runs on a tile of rows at once, with one row in each vector lane. All its values live in a frame, an array in
which a value of n units takes n × tile numbers, unit by unit. `schedule` lays the frame out and `body` emits the code.
`calls`, `maps` and `batches` wrap that for one row, for many, and for training.
"""
