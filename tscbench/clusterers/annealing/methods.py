"""The registry record of `annealing`."""

from tscbench.contract.method import Method

METHODS = (
    Method(
        name="annealing",
        family="annealing",
        source="Inoue et al., Clustering method for time-series images using quantum-inspired digital "
        "annealer technology, 2024",
        builder="tscbench.clusterers.annealing.estimator:AnnealingClusterer",
        defaults={
            "distance": "euclidean",
            "distance_params": None,
            "svd_rank": 5,
            "outliers": False,
            "lambda1": None,
            "lambda2": 1.0,
            "n_init": 10,
            "n_sweeps": 200,
            "max_annealed": 2400,
            "n_jobs": 1,
        },
        warm_up_params={"n_init": 1, "n_sweeps": 2},
        cost_parameters=("n_init", "n_sweeps"),
    ),
)
