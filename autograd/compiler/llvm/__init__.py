"""Machine code, written as LLVM IR text.

`target` knows the processor and loads code into it, and `ir` writes the text. `spelling` gives each op its
instructions, with `elementary/` for those that the processor lacks. `loops/` writes a whole program.
"""
