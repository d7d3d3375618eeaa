"""The `auto` method: spectral clustering on a fusion of several views of the series."""
