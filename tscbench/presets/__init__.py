"""Built-in grids and suites, and the starter grid."""
