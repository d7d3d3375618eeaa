"""Loading of user code, and adapters that run third-party estimators and transforms as methods."""
