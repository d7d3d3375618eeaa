"""Clusterers that compare the series directly, by a distance."""
