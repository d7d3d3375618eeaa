"""Clusterers that train a neural network, or use a pretrained one."""
