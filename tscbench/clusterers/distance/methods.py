"""The registry records of the distance-based clusterers."""

from tscbench.contract.method import Method

_DISTANCE_DEFAULTS = {"distance": "msm", "distance_params": None, "n_jobs": 1}
_RESTART_DEFAULTS = {"init": "random", "n_init": 10, "max_iter": 300, "tol": 1e-6, "verbose": False}

METHODS = (
    Method(
        name="kmeans",
        family="distance",
        source="Lloyd (1982); elastic distances as reviewed by Holder, Middlehurst and Bagnall (2024)",
        builder="tscbench.clusterers.distance.kmeans:TimeSeriesKMeans",
        defaults={
            **_DISTANCE_DEFAULTS,
            "averaging_method": None,
            "average_params": None,
            **_RESTART_DEFAULTS,
        },
        reference_builder="tscbench.clusterers.distance.aeon_reference:build_kmeans",
        libraries=("aeon",),
        min_length=1,
        warm_up_params={"n_init": 1, "max_iter": 2},
        cost_parameters=("n_init",),
        silhouette_sample_size=50,  # it has no distance matrix, so every pair costs an alignment
    ),
    Method(
        name="kmedoids",
        family="distance",
        source="Kaufman and Rousseeuw (1990); Park and Jun (2009)",
        builder="tscbench.clusterers.distance.kmedoids:TimeSeriesKMedoids",
        defaults={**_DISTANCE_DEFAULTS, "method": "pam", **_RESTART_DEFAULTS},
        reference_builder="tscbench.clusterers.distance.aeon_reference:build_kmedoids",
        libraries=("aeon",),
        min_length=1,
        warm_up_params={"n_init": 1},
        cost_parameters=("n_init",),
    ),
    Method(
        name="agglomerative",
        family="distance",
        source="Müllner, Modern hierarchical, agglomerative clustering algorithms, 2011",
        builder="tscbench.clusterers.distance.agglomerative:Agglomerative",
        defaults={**_DISTANCE_DEFAULTS, "linkage": "average"},
        libraries=("aeon",),
        min_length=1,
    ),
    Method(
        name="spectral",
        family="distance",
        source="Shi and Malik, Normalized Cuts and Image Segmentation, 2000",
        builder="tscbench.clusterers.distance.spectral:Spectral",
        defaults={**_DISTANCE_DEFAULTS, "n_neighbors": None},
        libraries=("aeon",),
        min_length=1,
        warm_up_params={"n_neighbors": 6},
    ),
    Method(
        name="kshape",
        family="distance",
        source="Paparrizos and Gravano, k-Shape: Efficient and Accurate Clustering of Time Series, 2015",
        builder="tscbench.clusterers.distance.kshape:KShape",
        defaults={**_RESTART_DEFAULTS, "max_iter": 100, "z_normalise": True, "n_jobs": 1},
        reference_builder="tscbench.clusterers.distance.aeon_reference:build_kshape",
        libraries=("aeon",),
        warm_up_params={"n_init": 1, "max_iter": 2},
        cost_parameters=("n_init",),
    ),
    Method(
        name="kasba",
        family="distance",
        source="Holder and Bagnall, Rock the KASBA, 2026",
        builder="tscbench.clusterers.distance.kasba:Kasba",
        defaults={
            **_DISTANCE_DEFAULTS,
            "ba_subset_size": 0.5,
            "initial_step_size": 0.05,
            "decay_rate": 0.1,
            "max_iter": 300,
            "tol": 1e-6,
            "verbose": False,
        },
        reference_builder="tscbench.clusterers.distance.aeon_reference:build_kasba",
        libraries=("aeon",),
    ),
)
