"""Lift the Python version limit of aeon's TensorFlow networks."""


def enable_aeon_networks() -> None:
    """Allow the three aeon networks that tscbench uses, and tests, to run on Python 3.14.

    aeon 1.7 rejects Python 3.14 although TensorFlow supports it. aeon still checks that TensorFlow is
    installed.
    """
    from aeon.networks import AEFCNNetwork, AEResNetNetwork, TimeCNNNetwork

    for network in (AEFCNNetwork, AEResNetNetwork, TimeCNNNetwork):
        network._config["python_version"] = ">=3.14"
