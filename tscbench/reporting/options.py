"""The options of a report, and the names of its metrics."""

from collections.abc import Iterable
from dataclasses import dataclass

from tscbench.errors import InputError, suggest
from tscbench.results.metrics import METRIC_ALIASES, METRICS

SELECTION_RULES = ("held-out", "mean", "per-fold", "silhouette")
POSTHOC_TESTS = {"wilcoxon": "Wilcoxon–Holm", "nemenyi": "Nemenyi"}
FIGURE_WIDTHS = {"single": 3.3, "double": 6.9}  # inches: one column of a journal, and both
_DEFAULT_SUMMARY_METRICS = ("ari", "ami", "nmi", "rand", "accuracy")
_METRIC_NAMES = {
    **{metric: metric.upper() for metric in ("ari", "nmi", "ami", "f1", "mcc")},
    **{"rand": "Rand index", "mutual_info": "mutual information", "fowlkes_mallows": "Fowlkes–Mallows"},
    **{"v_measure": "V-measure", "jaccard": "Jaccard index", "kappa": "Cohen's kappa"},
}


@dataclass
class ReportOptions:
    """Validated options; `tscbench.report` documents each of them."""

    select: str = "held-out"
    metric: str = "ari"
    alpha: float = 0.05
    posthoc: str = "wilcoxon"
    focus: str | None = None
    width: str = "double"
    methods: tuple[str, ...] = ()  # glob patterns
    datasets: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.metric = METRIC_ALIASES.get(self.metric.lower(), self.metric)
        choices = {
            "select": SELECTION_RULES,
            "metric": METRICS,
            "posthoc": POSTHOC_TESTS,
            "width": FIGURE_WIDTHS,
        }
        for option, valid_values in choices.items():
            if (value := getattr(self, option)) not in valid_values:
                raise InputError(f"--{option} {value} is not known; {suggest(value, valid_values)}")
        if not 0 < self.alpha < 1:
            raise InputError(f"--alpha must lie between 0 and 1, not {self.alpha}")

    @property
    def detailed_metrics(self) -> list[str]:
        """The metrics that also get held-out, chance and oracle values."""
        return list(dict.fromkeys(["ari", self.metric, "accuracy"]))

    @property
    def summary_metrics(self) -> list[str]:
        """The metrics of the summary table, each of which gets a paired test. `metric` is the first."""
        return list(dict.fromkeys([self.metric, *_DEFAULT_SUMMARY_METRICS]))


def format_metric_name(metric: str) -> str:
    return _METRIC_NAMES.get(metric, metric.replace("_", " "))


def expand_metric_columns(metrics: Iterable[str]) -> list[str]:
    """Return the column name of each distinct metric, followed by its held-out and chance columns."""
    return [metric + suffix for metric in dict.fromkeys(metrics) for suffix in ("", "_held_out", "_chance")]
