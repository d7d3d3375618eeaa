"""Measure k-medoids' lead at high noise under each rule for selecting a configuration.

python -m experiments.study.high_noise RUN OUT
"""

import argparse
from pathlib import Path

import pandas as pd

from experiments.study.scores import CLASSICAL_METHODS, load_classical_scores, save_table
from tscbench.reporting.analysis.statistics import compute_bootstrap_interval, run_wilcoxon_test

HIGH_NOISE = 30
SELECTION_RULES = ("per-fold", "mean", "held-out", "silhouette")


def compute_kmedoids_leads(run: Path, rule: str) -> pd.DataFrame:
    """Return each method's mean ARI and chance level, and k-medoids' lead over it with a 95 % interval."""
    noisy_scores = load_classical_scores(run, rule).query("noise >= @HIGH_NOISE")
    ari, chance = (
        noisy_scores.pivot(index="dataset", columns="method", values=name)[CLASSICAL_METHODS]
        for name in ("ari", "ari_chance")
    )
    lead = ari.drop(columns="kmedoids").rsub(ari["kmedoids"], axis=0)
    low, high = compute_bootstrap_interval(lead)
    test_results = pd.DataFrame(
        {
            "lead": lead.mean(),
            "lead_low": low,
            "lead_high": high,
            "p": lead.apply(lambda differences: run_wilcoxon_test(differences).p),
        }
    )
    means = pd.DataFrame({"rule": rule, "datasets": len(ari), "ari": ari.mean(), "ari_chance": chance.mean()})
    return means.join(test_results).reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    table = pd.concat([compute_kmedoids_leads(arguments.run, rule) for rule in SELECTION_RULES])
    save_table(table, arguments.out / "high_noise.csv")
    print(table.round(3).to_string(index=False))


if __name__ == "__main__":
    main()
