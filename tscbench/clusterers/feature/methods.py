"""Registry records of the feature-based clusterers."""

from tscbench.contract.method import Method
from tscbench.representations.lengths import MIN_LENGTHS

CATCH22_SOURCE = "Lubba et al., catch22: CAnonical Time-series CHaracteristics, 2019"
TSFRESH_SOURCE = "Christ et al., Time Series FeatuRe Extraction on basis of Scalable Hypothesis tests, 2018"
CATCH22_LIBRARIES = ("aeon", "pycatch22")
TSFRESH_LIBRARIES = ("aeon", "tsfresh", "scipy", "pandas", "statsmodels", "pywavelets")

METHODS = (
    Method(
        name="catch22",
        family="feature",
        source=CATCH22_SOURCE,
        builder="tscbench.clusterers.feature.estimators:Catch22Clusterer",
        defaults={
            "features": "all",
            "catch24": True,
            "use_pycatch22": False,
            "scale_features": False,
            "outlier_norm": True,
            "replace_nans": True,
            "estimator": None,
            "n_jobs": 1,
            "parallel_backend": None,
            "verbose": 0,
        },
        reference_builder="tscbench.clusterers.feature.aeon_reference:make_catch22",
        libraries=CATCH22_LIBRARIES,
        min_length=MIN_LENGTHS["catch22"],
    ),
    Method(
        name="tsfresh",
        family="feature",
        source=TSFRESH_SOURCE,
        builder="tscbench.clusterers.feature.estimators:TSFreshClusterer",
        defaults={
            "default_fc_parameters": "efficient",
            "scale_features": False,
            "estimator": None,
            "n_jobs": 1,
            "chunksize": None,
            "verbose": 0,
        },
        reference_builder="tscbench.clusterers.feature.aeon_reference:make_tsfresh",
        libraries=TSFRESH_LIBRARIES,
        min_length=MIN_LENGTHS["tsfresh"],
    ),
    Method(
        name="r_clustering",
        family="convolution",
        source="Marco-Blanco and Cuevas, Time series clustering with random convolutional kernels, 2024",
        builder="tscbench.clusterers.feature.r_clustering:RClustering",
        defaults={"n_kernels": 500, "n_init": 10, "n_jobs": 1, "verbose": 0},
        min_length=MIN_LENGTHS["r_clustering"],
        version="2",
    ),
)
