"""How many datasets the tests need. The planner imports this module, so it imports no library."""

import math

DEFAULT_ALPHA = 0.05
MIN_DATASETS = 3  # for a test across datasets; on fewer, the series are resampled instead


def count_required_datasets(method_count: int, alpha: float) -> int:
    """Return the fewest datasets on which Wilcoxon–Holm can find a difference, if one method always wins."""
    return math.floor(math.log2(2 * max(1, math.comb(method_count, 2)) / alpha)) + 1
