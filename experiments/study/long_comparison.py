"""Compare the fits of `long_networks`, under both kinds of noise, with the published scores.

python -m experiments.study.long_comparison PUBLISHED_CSV

The file has a row for each fold, with the columns method, n_classes, noise and ari. A published score is the
best of a method's configurations on each fold, where ours has one configuration, so it is higher by chance.
"""

import argparse
from pathlib import Path

import pandas as pd

from experiments.study.long_networks import CHECKPOINTS, FITS_PATH

KEY_COLUMNS = ["method", "n_classes", "noise"]


def compare_with_published(fits: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    finished = fits[fits["epochs"].isin([0, CHECKPOINTS[-1]])]
    noise_kind = finished["shared_noise"].map({False: "independent", True: "shared"})
    groups = finished.groupby([*KEY_COLUMNS, "precision", noise_kind])
    our_scores = groups.agg(
        folds=("fold", "size"), ari=("ari", "mean"), train_ari=("train_ari", "mean")
    ).unstack()
    our_scores.columns = [f"{noise}_{score}" for score, noise in our_scores.columns]
    published_scores = published.groupby(KEY_COLUMNS)["ari"].agg(
        published_ari="mean", published_fold_std="std"
    )
    return our_scores.reset_index().join(published_scores, on=KEY_COLUMNS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("published", type=Path)
    parser.add_argument("--fits", type=Path, default=FITS_PATH)
    arguments = parser.parse_args()
    table = compare_with_published(pd.read_csv(arguments.fits), pd.read_csv(arguments.published)).round(3)
    table.to_csv(arguments.fits.with_name("long_comparison.csv"), index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
