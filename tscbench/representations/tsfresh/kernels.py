"""Compiled versions of loops that tsfresh, SciPy and pandas run in Python or with high overhead."""

import numpy as np

from tscbench.utils.arrays import Floats, Indices
from tscbench.utils.compilation import compiled


@compiled
def count_peaks(x: Floats, support: int) -> int:
    """Count the points that exceed their `support` neighbours on both sides."""
    count = 0
    for t in range(support, len(x) - support):
        offset = 1
        while offset <= support and x[t] > x[t - offset] and x[t] > x[t + offset]:
            offset += 1
        count += offset > support
    return count


@compiled
def count_phrases(symbols: Indices) -> int:
    """Count the phrases in the Lempel-Ziv parsing of `symbols`, using a trie of previous phrases."""
    first_child = np.zeros(len(symbols) + 1, np.int64)
    next_sibling = np.zeros(len(symbols) + 1, np.int64)
    last_symbol = np.zeros(len(symbols) + 1, np.int64)
    count = phrase = 0
    for symbol in symbols:
        child = first_child[phrase]
        while child and last_symbol[child] != symbol:
            child = next_sibling[child]
        if not child:
            count += 1
            last_symbol[count] = symbol
            next_sibling[count] = first_child[phrase]
            first_child[phrase] = count
        phrase = child
    return count


@compiled
def compute_bin_means(values: Floats, bins: Indices) -> Floats:
    """Return the mean of each non-empty bin, using Kahan summation as pandas does."""
    size = bins.max() + 1
    totals, compensations, counts = np.zeros(size), np.zeros(size), np.zeros(size)
    for t in range(len(values)):
        b = bins[t]
        term = values[t] - compensations[b]
        total = totals[b] + term
        compensations[b] = total - totals[b] - term
        totals[b] = total
        counts[b] += 1
    return totals[counts > 0] / counts[counts > 0]


@compiled
def compute_noise_floor(response: Floats) -> Floats:
    """Return the rolling 10th percentile, with a centred window of 1/20 of the length."""
    n = len(response)
    width = (n + 19) // 20
    window = np.empty(width + 1)  # kept sorted
    floor = np.empty(n)
    start = stop = 0
    for t in range(n):
        while stop < min(n, t + (width + 1) // 2):
            index = stop - start
            while index > 0 and window[index - 1] > response[stop]:
                window[index] = window[index - 1]
                index -= 1
            window[index] = response[stop]
            stop += 1
        if start < t - width // 2:
            index = stop - start - 1
            displaced = window[index]
            while displaced != response[start]:
                index -= 1
                window[index], displaced = displaced, window[index]
            start += 1
        rank = 0.1 * (stop - start - 1)
        lower_index = int(rank)
        floor[t] = window[lower_index]
        if rank > lower_index:
            lower, upper = lower_index + 1 - rank, rank - lower_index
            floor[t] = (window[lower_index] * lower + window[lower_index + 1] * upper) / (lower + upper)
    return floor


@compiled(error_model="numpy")
def count_ridges(responses: Floats, floor: Floats) -> int:
    """Count the peaks that `scipy.signal.find_peaks_cwt` finds, given the responses at widths 1, 2, ...

    A ridge line links local maxima from the widest wavelet to the narrowest. It is a peak if it spans at
    least a quarter of the widths and ends above the noise floor.
    """
    n_widths, n = responses.shape
    end_row = np.empty(n_widths * n, np.int64)
    end_column = np.empty(n_widths * n, np.int64)
    length = np.zeros(n_widths * n, np.int64)
    oldest_ridges = np.empty(n, np.int64)
    no_ridge = len(length)
    n_ridges = 0
    for row in range(n_widths - 1, -1, -1):
        oldest_ridges[:] = no_ridge
        for ridge in range(n_ridges - 1, -1, -1):
            if end_row[ridge] - row <= 2:  # a ridge may skip one width
                oldest_ridges[end_column[ridge]] = ridge
        for t in range(1, n - 1):
            if not responses[row, t - 1] < responses[row, t] > responses[row, t + 1]:
                continue
            ridge, offset = no_ridge, 0
            while ridge == no_ridge and offset <= (row + 1) // 4:
                ridge = min(oldest_ridges[max(t - offset, 0)], oldest_ridges[min(t + offset, n - 1)])
                offset += 1
            if ridge == no_ridge:
                ridge = n_ridges
                n_ridges += 1
            end_row[ridge], end_column[ridge] = row, t
            length[ridge] += 1
    count = 0
    for ridge in range(n_ridges):
        t = end_column[ridge]
        if 4 * length[ridge] >= n_widths and not abs(responses[end_row[ridge], t] / floor[t]) < 1:
            count += 1
    return count
