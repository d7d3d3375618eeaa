"""Datasets: the record, synthetic suites, readers and splits."""
