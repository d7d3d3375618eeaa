"""Clustering of unlabelled series: the implementation of `tscbench cluster`."""

from tscbench.explore.api import ClusterResult, cluster_file

__all__ = ["ClusterResult", "cluster_file"]
