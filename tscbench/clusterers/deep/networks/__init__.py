"""Layers and network architectures, without training or clustering."""
