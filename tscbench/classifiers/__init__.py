"""Classifiers, which give supervised baselines on the clusterers' folds."""
