"""From Python to machine code.

    capture/ -> ir/ -> passes/ -> llvm/       a program with loops or branches
             -> straight -> tape/             a program without

`program` is what `compile` returns, and `engines` runs it. Nothing here knows a derivative: the ops' own rules
are run on statements, as they are on numbers.
"""
