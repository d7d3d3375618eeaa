"""Report on a run, and copy its small tables, main figures and provenance to OUT.

python -m experiments.study.publish RUN OUT [--select RULE]
"""

import argparse
import json
import shutil
from pathlib import Path

import tscbench
from experiments.study.scores import save_table
from tscbench.results.folds import build_fold_table
from tscbench.results.store import open_store

TABLE_NAMES = (
    *("summary", "best", "hypotheses", "tests", "pairwise", "groups", "cost", "breakdown"),
    *("classifiers", "accuracy_by_noise"),
)
BEST_COLUMNS = [
    *("dataset", "method", "config", "ari", "ari_held_out", "ari_chance", "ari_ceiling"),
    *("v_measure", "accuracy", "standalone_fit_s", "peak_mib"),
]
FIGURES_BY_GRID = {
    "full": (
        "ari_by_noise",
        "ari_by_classes",
        "ari_heat_map",
        "cd_ari_held_out",
        "accuracy_beside_ari",
        "cost",
    ),
    "subset": ("selection", "classifier_accuracy", "cost"),
    "replication": ("selection",),
}


def publish_run(run: Path, out: Path, select: str) -> None:
    with open_store(run) as store:
        provenance = {key: value for key, value in store.read_provenance().items() if not key.startswith("_")}
        provenance |= {"cells": store.count_statuses(), "select": select}
        folds = build_fold_table(store)
    if "pending" in provenance["cells"]:
        raise SystemExit(f"{run} is unfinished")
    report = tscbench.report(run, select=select)
    tables = report.tables | {"best": report.tables["best"][BEST_COLUMNS]}
    for name in tables.keys() & TABLE_NAMES:
        save_table(tables[name], out / f"{name}.csv")
    by_config = folds.groupby(["method", "config"], sort=False)
    save_table(
        by_config[["ari", "accuracy", "standalone_fit_s"]].mean().reset_index(), out / "configurations.csv"
    )
    for name in FIGURES_BY_GRID[provenance["name"]]:
        shutil.copy(report.folder / "figures" / f"{name}.png", out)
    (out / "provenance.json").write_text(json.dumps(provenance, indent=2) + "\n", encoding="utf-8")
    print(report.ranking_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--select", default="mean")
    publish_run(**vars(parser.parse_args()))


if __name__ == "__main__":
    main()
