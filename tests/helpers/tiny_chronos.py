"""A Chronos-Bolt model with a few thousand random weights, so that no test needs the network."""

import tempfile
from functools import cache

import pytest


def save_tiny_model(directory, seed=0):
    bolt = pytest.importorskip("chronos.chronos_bolt")
    import torch
    from transformers import T5Config

    patching = {"input_patch_size": 16, "input_patch_stride": 16, "use_reg_token": True}
    settings = {"context_length": 512, "prediction_length": 4, "quantiles": [0.5], **patching}
    config = T5Config(d_model=16, d_ff=16, d_kv=4, num_heads=2, num_layers=1, chronos_config=settings)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        bolt.ChronosBoltModelForForecasting(config).save_pretrained(directory)
    return str(directory)


def get_tiny_model_path():
    """Return the directory of a tiny model that lasts as long as the process."""
    return _create_temporary_model().name


@cache
def _create_temporary_model():
    directory = tempfile.TemporaryDirectory()
    save_tiny_model(directory.name)
    return directory
