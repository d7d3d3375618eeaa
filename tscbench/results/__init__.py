"""The store of outcomes, the metrics, folds.csv, external results and export."""
