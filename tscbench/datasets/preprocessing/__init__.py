"""The steps from a raw dataset to finite series of equal length."""
