"""General utilities with no knowledge of clustering: arrays, files, YAML, validation and text."""
