"""Finding data files, and reading each format into a `RawDataset`."""
