"""Programs with loops and branches: their statements, how to write them, print them and run them without LLVM."""
