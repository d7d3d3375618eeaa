"""Configuration selection, rankings and statistical tests."""
