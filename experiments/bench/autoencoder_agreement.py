"""Compare the autoencoders' loss and ARI across engines and precisions, over several seeds.

python -m experiments.bench autoencoder_agreement

The study's networks on 48 of its waveforms, shortened to 64 points, for 60 epochs.
"""

from itertools import product
from pathlib import Path

import pandas as pd
from sklearn.metrics import adjusted_rand_score

from tscbench.clusterers.deep.aeon_reference import ReferenceAEFCN, ReferenceAEResNet
from tscbench.clusterers.deep.autoencoders import AEFCN, AEResNet
from tscbench.datasets.synthetic.recipe import rebuild_dataset

OUTPUT_PATH = Path("results/autoencoders/agreement.csv")
SHARED_PARAMS = {"n_clusters": 4, "n_filters": 64, "kernel_size": 3, "n_epochs": 60}
METHODS = {
    "aefcn": ({"fast": AEFCN, "aeon": ReferenceAEFCN}, {"n_layers": 2, "latent_space_dim": 64}),
    "aeresnet": ({"fast": AEResNet, "aeon": ReferenceAEResNet}, {"n_residual_blocks": 2}),
}
# σ, engine and precision. aeon's fits take ten times as long, so it gets one noise level.
CASES = [*product((1, 2, 3), ["fast"], ("float32", "bfloat16")), (2, "aeon", "float32")]
SEED_COUNT = 5


def main() -> None:
    rows = []
    for (noise, engine, precision), method, seed in product(CASES, METHODS, range(SEED_COUNT)):
        dataset = rebuild_dataset({"classes": 4, "size": 48, "length": 64, "noise": noise, "seed": 123})
        estimator_classes, params = METHODS[method]
        fitted = estimator_classes[engine](
            **SHARED_PARAMS, **params, precision=precision, random_state=seed
        ).fit(dataset.X)
        scores = fitted.details_["loss"], adjusted_rand_score(dataset.y, fitted.labels_)
        rows.append((method, noise, engine, precision, *scores))
        print(*rows[-1], flush=True)
    keys = ["method", "noise", "engine", "precision"]
    summary = (
        pd.DataFrame(rows, columns=[*keys, "loss", "ari"]).groupby(keys).agg(["mean", "std", "min", "max"])
    )
    summary.columns = summary.columns.map("_".join)
    summary.to_csv(OUTPUT_PATH, float_format="%.4f")
