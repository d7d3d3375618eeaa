"""Compare label annealing with dwave-samplers, and with k-means on Crop and on a travelling wave.

    python -m experiments.archive annealing UCR_DIRECTORY [--out results/annealing]

UCR_DIRECTORY holds Crop/Crop_TRAIN.tsv. The first part needs the `qubo` extra.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

from tscbench.clusterers.annealing.estimator import AnnealingClusterer
from tscbench.clusterers.annealing.frames import plot_phases
from tscbench.datasets.loading import load_dataset
from tscbench.utils.arrays import Floats, Labels, flatten_channels
from tscbench.utils.files import write_csv

Row = dict[str, Any]
SEEDS = range(3)


def measure_cpu_time(function: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return function(), time.process_time() - start


def simulate_control_charts(seed: int, series_count: int = 200, length: int = 60) -> tuple[Floats, Labels]:
    """Return noisy series of six classes: constant, cyclic, rising, falling, step up and step down."""
    random, t = np.random.default_rng(seed), np.arange(length)

    def draw_uniform(low: float, high: float) -> Floats:
        return random.uniform(low, high, (series_count, 1))

    cycle = draw_uniform(10, 15) * np.sin(2 * np.pi * t / draw_uniform(10, 15))
    ramp, step = (
        draw_uniform(0.2, 0.5) * t,
        draw_uniform(7.5, 20) * (t > draw_uniform(length / 3, 2 * length / 3)),
    )
    classes = np.arange(series_count) % 6
    shapes = np.array([0 * ramp, cycle, ramp, -ramp, step, -step])[classes, np.arange(series_count)]
    return 30 + shapes + random.uniform(-6, 6, (series_count, length)), classes


def compare_solvers(seed: int) -> Iterator[Row]:
    X, classes = simulate_control_charts(seed)
    results = {}
    for restart_count in (1, 10):
        model, seconds = measure_cpu_time(
            partial(AnnealingClusterer(6, n_init=restart_count, random_state=seed).fit, X)
        )
        results[f"tscbench, n_init {restart_count}"] = (model.labels_, 0), seconds
    qubo = model.to_qubo()
    for sweep_count in (1_000, 10_000):
        sample = partial(qubo.sample, num_reads=10, num_sweeps=sweep_count, beta_range=(0.1, 10), seed=seed)
        results[f"dwave-samplers, 10 reads of {sweep_count} sweeps"] = measure_cpu_time(sample)
    for solver, ((labels, invalid_count), seconds) in results.items():
        energy = model.problem_.compute_energy(model.problem_.encode_labels(labels))
        scores = {
            "energy": energy,
            "ari": adjusted_rand_score(classes, labels),
            "invalid_rows": invalid_count,
        }
        yield {"seed": seed, "solver": solver, **scores, "cpu_s": seconds}


def compare_on_crop(X: Floats, classes: Labels, seed: int) -> Iterator[Row]:
    n_clusters = classes.max() + 1
    for name, model in {
        "annealing": AnnealingClusterer(n_clusters, random_state=seed),
        "annealing, lambda2 2": AnnealingClusterer(n_clusters, lambda2=2, random_state=seed),
        "k-means": KMeans(n_clusters, n_init=10, random_state=seed),
    }.items():
        labels, seconds = measure_cpu_time(partial(model.fit_predict, X))
        pairs = zip(*linear_sum_assignment(-contingency_matrix(classes, labels)), strict=True)
        cluster_labels = np.unique(labels)
        differences = np.array(
            [X[classes == c].mean(axis=0) - X[labels == cluster_labels[k]].mean(axis=0) for c, k in pairs]
        )
        yield {
            "seed": seed,
            "method": name,
            "ari": adjusted_rand_score(classes, labels),
            "nmi": normalized_mutual_info_score(classes, labels),
            "mean_curve_rmse": np.sqrt(np.square(differences).mean(axis=1)).mean(),
            **compute_size_range(labels),
            "cpu_s": seconds,
        }


def compute_size_range(labels: Labels) -> Row:
    sizes = np.bincount(labels[labels >= 0])
    return {"smallest": sizes.min(), "largest": sizes.max()}


def simulate_travelling_wave(seed: int) -> tuple[Floats, Floats, Labels]:
    """Return 300 frames at a signal-to-noise ratio of 1, their phases, and the indices of 15 outliers."""
    random = np.random.default_rng(seed)
    rows, columns = np.mgrid[0:1:32j, 0:1:48j]
    phases = 2 * np.pi * np.arange(300) / 23.7 % (2 * np.pi)
    frames = np.sin(6 * np.pi * columns - phases[:, None, None]) * np.sin(np.pi * rows)
    frames += frames.std() * random.normal(size=frames.shape)
    disturbed_indices = random.choice(300, 15, replace=False)
    blob = np.exp(-((rows - 0.5) ** 2 + (columns - 0.4) ** 2) / 0.05)
    frames[disturbed_indices] += random.choice([-1, 1], (15, 1, 1)) * random.uniform(2, 4, (15, 1, 1)) * blob
    return frames, phases, disturbed_indices


def compare_on_wave(seed: int, output_directory: Path) -> Iterator[Row]:
    frames, phases, disturbed_indices = simulate_travelling_wave(seed)
    model = AnnealingClusterer(9, distance="cosine", outliers=True, random_state=seed).fit(frames)
    if seed == SEEDS[0]:
        plot_phases(model, frames).savefig(output_directory / "wave.png", dpi=90)
    kmeans = KMeans(9, n_init=10, random_state=seed).fit(flatten_channels(frames))
    clean_indices = [frame for frame in np.argsort(phases) if frame not in disturbed_indices]
    for name, labels in {"annealing": model.labels_, "k-means": kmeans.labels_}.items():
        detected_count = np.count_nonzero(labels[disturbed_indices] < 0)
        yield {
            "seed": seed,
            "method": name,
            **compute_size_range(labels),
            "clusters_with_clean_frames": len(set(labels[clean_indices]) - {-1}),
            "disturbed_left_out": detected_count,
            "clean_left_out": np.count_nonzero(labels < 0) - detected_count,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ucr_directory", type=Path)
    parser.add_argument("--out", dest="output_directory", type=Path, default=Path("results/annealing"))
    arguments = parser.parse_args()
    dataset = load_dataset(arguments.ucr_directory / "Crop" / "Crop_TRAIN.tsv")
    arguments.output_directory.mkdir(parents=True, exist_ok=True)
    AnnealingClusterer(2).fit(dataset.X[:20]).to_qubo().sample(
        num_sweeps=1
    )  # compile and import before timing
    parts: dict[str, Callable[[int], Iterator[Row]]] = {
        "solvers": compare_solvers,
        "wave": partial(compare_on_wave, output_directory=arguments.output_directory),
        "crop": partial(compare_on_crop, flatten_channels(dataset.X), dataset.classes),
    }
    for name, run_part in parts.items():
        with threadpool_limits(1):
            table = pd.DataFrame([row for seed in SEEDS for row in run_part(seed)]).round(4)
        write_csv(table, arguments.output_directory / f"{name}.csv")
        print(table.to_string(index=False), flush=True)
