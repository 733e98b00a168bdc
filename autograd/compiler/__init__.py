"""From Python to machine code.

    capture/ -> ir/ -> passes/ -> llvm/

`program` is what `compile` returns, and `engines` runs it. `batches/` wraps the same statements for `predict` and
`fit`. Nothing here knows a derivative: the ops' own rules are run on statements, as they are on numbers.
"""
