"""The tsfresh feature table, with faster implementations of the most expensive calculators."""
