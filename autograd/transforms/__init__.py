"""Functions from functions: `grad` and its kin, and `gradcheck`."""
