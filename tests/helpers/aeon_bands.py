"""Avoiding the inputs for which aeon's band depends on how its compiler rounds."""

import math


def get_stable_window(window, x_length, y_length):
    """Return `window`, or 1.0 if a point that aeon samples along the band is exactly on a column edge."""
    shorter, longer = sorted((x_length, y_length))
    return window if math.gcd(shorter, longer + 1) == 1 else 1.0
