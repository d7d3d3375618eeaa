"""Compare a run's per-fold scores with the published ones, for each method, class count and noise level.

python -m experiments.study.compare PUBLISHED_CSV [--run runs/replication] [--out results/study/replication]

The file has a row for each fold, with the columns method, n_classes, noise and ari. The authors' series are
not ours, so folds cannot be paired: a cell is a mean over ten folds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.study.scores import CLASSICAL_METHODS, load_classical_scores, save_table
from tscbench.plotting.style import (
    LIGHT_GRAY,
    assign_plot_styles,
    create_figure,
    render_figure,
    use_figure_style,
)

KEY_COLUMNS = ["method", "n_classes", "noise"]
EXPECTED_DIFFERENCE = 0.08


def join_published_scores(run: Path, published: Path) -> pd.DataFrame:
    published_means = (
        pd.read_csv(published).groupby(KEY_COLUMNS)["ari"].agg(published="mean", published_se="sem")
    )
    run_means = load_classical_scores(run, "per-fold").rename(
        columns={"ari": "ours", "ari_chance": "ours_by_chance"}
    )
    cells = (
        run_means[[*KEY_COLUMNS, "ours", "ours_by_chance"]]
        .join(published_means, on=KEY_COLUMNS, how="inner")
        .sort_values(KEY_COLUMNS)
    )
    return cells.assign(difference=cells["ours"] - cells["published"])


def summarise_agreement(cells: pd.DataFrame) -> pd.Series:
    absolute_differences = cells["difference"].abs()
    return pd.Series(
        {
            "cells": len(cells),
            **cells[["ours", "published", "difference"]].mean(),
            "mean_absolute_difference": absolute_differences.mean(),
            "largest_absolute_difference": absolute_differences.max(),
            f"cells_over_{EXPECTED_DIFFERENCE}": (absolute_differences > EXPECTED_DIFFERENCE).sum(),
            "correlation": cells["ours"].corr(cells["published"]),
        }
    )


def plot_agreement(cells: pd.DataFrame) -> bytes:
    limits = np.array([-0.1, 1.05])
    with use_figure_style():
        figure = create_figure(2.6)
        panels = figure.subplots(1, len(CLASSICAL_METHODS), sharex=True, sharey=True)
        for axes, (method, style) in zip(panels, assign_plot_styles(CLASSICAL_METHODS).items(), strict=True):
            method_cells = cells[cells["method"] == method]
            axes.fill_between(
                limits,
                limits - EXPECTED_DIFFERENCE,
                limits + EXPECTED_DIFFERENCE,
                color=LIGHT_GRAY,
                linewidth=0,
            )
            axes.plot(
                method_cells["published"],
                method_cells["ours"],
                style.marker,
                color=style.color,
                alpha=0.8,
                markersize=3.5,
            )
            axes.set(title=method, xlim=limits, ylim=limits, aspect="equal")
        panels[0].set_ylabel("our ARI, per-fold rule")
        figure.supxlabel(f"published ARI; the band is ±{EXPECTED_DIFFERENCE}", size=9)
        return render_figure(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path)
    parser.add_argument("--run", type=Path, default=Path("runs/replication"))
    parser.add_argument("--out", type=Path, default=Path("results/study/replication"))
    arguments = parser.parse_args()
    cells = join_published_scores(arguments.run, arguments.published)
    summary = cells.groupby("method").apply(summarise_agreement).reindex(CLASSICAL_METHODS).reset_index()
    save_table(cells, arguments.out / "comparison_cells.csv")
    save_table(summary, arguments.out / "comparison.csv")
    (arguments.out / "comparison.png").write_bytes(plot_agreement(cells))
    print(summary.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
