"""The registry record of `auto`."""

from tscbench.contract.method import Method

METHODS = (
    Method(
        name="auto",
        family="ensemble",
        source="tscbench (docs/methods/own.md)",
        builder="tscbench.clusterers.auto.estimator:Auto",
        defaults={"max_anchors": 600, "templates": True, "n_jobs": 1},
        warm_up_params={"templates": False},
        libraries=("scipy",),
        version="4",
    ),
)
