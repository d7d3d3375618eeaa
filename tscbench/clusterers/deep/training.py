"""The training loop and the batching that all networks share."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from tscbench.clusterers.deep.numerics import use_deterministic_float32
from tscbench.errors import InputError
from tscbench.utils.arrays import Indices


def train(
    optimiser: torch.optim.Optimizer,
    batches: Iterable[Indices],
    compute_loss: Callable[[Indices], Tensor],
    after_step: Callable[[], None] | None = None,
) -> float:
    """Take one optimiser step on each batch of row indices, and return the mean loss per series."""
    total_loss, series_count = torch.zeros((), dtype=torch.float64), 0
    with torch.enable_grad(), use_deterministic_float32():
        for rows in batches:
            loss = compute_loss(rows)
            loss.backward()
            optimiser.step()
            optimiser.zero_grad()
            if after_step is not None:
                after_step()
            # A tensor, so that the host waits for a GPU once and not at every step.
            total_loss = total_loss + loss.detach().double() * len(rows)
            series_count += len(rows)
    mean_loss = float(total_loss) / max(series_count, 1)
    if not math.isfinite(mean_loss):
        raise InputError("the training loss overflowed; normalise the series or lower learning_rate")
    return mean_loss


def train_with_weight_averaging(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    batches: Iterable[Indices],
    compute_loss: Callable[[Indices], Tensor],
) -> None:
    """Train, then set `network` to the mean of its weights over all steps, the initial weights included."""
    averaged = AveragedModel(network)
    averaged.update_parameters(network)
    train(optimiser, batches, compute_loss, lambda: averaged.update_parameters(network))
    network.load_state_dict(averaged.module.state_dict())


def draw_epoch_batches(rng: np.random.Generator, n_series: int, batch_size: int) -> list[Indices]:
    """Shuffle the row indices and split them into batches. The last batch may be smaller."""
    return np.split(rng.permutation(n_series), range(batch_size, n_series, batch_size))


def draw_full_batches(
    rng: np.random.Generator, n_series: int, batch_size: int, n_steps: int
) -> Iterator[Indices]:
    """Yield `n_steps` batches of equal size, dropping the remainder of each epoch."""
    batch_size = min(batch_size, n_series)

    def generate_batches() -> Iterator[Indices]:
        while True:
            yield from draw_epoch_batches(rng, n_series, batch_size)[: n_series // batch_size]

    return islice(generate_batches(), n_steps)


def get_default_step_count(series: Tensor) -> int:
    """Return the number of training steps that TS2Vec and Di-COT use on the UCR archive."""
    return 200 if series.numel() <= 100_000 else 600
