"""Anomaly detection against a set of normal series: the implementation of `tscbench anomalies`."""
