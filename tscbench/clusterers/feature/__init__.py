"""Clusterers that run k-means on a table of features."""
