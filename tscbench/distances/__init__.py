"""Distances between time series, their matrices, and barycentres."""
