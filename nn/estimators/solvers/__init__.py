"""The optimizers behind the estimators. The engine differentiates each row's term; BLAS sums over the rows."""
