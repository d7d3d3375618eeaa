"""The interface between methods and the benchmark: registry records, base classes and optional hooks."""
