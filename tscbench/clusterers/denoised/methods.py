"""The registry record of `denoised_kmeans`."""

from tscbench.contract.method import Method

METHODS = (
    Method(
        name="denoised_kmeans",
        family="spectral",
        source="tscbench (docs/methods/own.md)",
        builder="tscbench.clusterers.denoised.estimator:DenoisedKMeans",
        defaults={"n_init": 10},
        libraries=("scipy",),
        version="2",
    ),
)
