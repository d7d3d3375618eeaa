"""Precomputed arrays that depend on the series alone, so that all folds can share them."""
