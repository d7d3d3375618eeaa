"""Loading runs and external results, and aggregating them for each setup."""
