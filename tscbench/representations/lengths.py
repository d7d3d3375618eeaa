"""Minimum series lengths. This module imports nothing, so that the method records can use it."""

MIN_LENGTHS = {
    "catch22": 3,
    "tsfresh": 3,
    "rocket": 7,  # the length of its shortest kernel
    "r_clustering": 9,
    "weasel": 7,
    "time_series_forest": 3,
    "cnn": 9,
}
