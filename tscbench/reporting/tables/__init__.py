"""The report's tables, as data, for display and in LaTeX."""
