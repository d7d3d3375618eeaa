"""Training an autoencoder by the rules that aeon gives Keras."""

import math
from collections.abc import Iterable, Sequence
from copy import deepcopy

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tscbench.clusterers.deep.networks.autoencoder import Autoencoder
from tscbench.clusterers.deep.training import train
from tscbench.utils.arrays import Indices
from tscbench.utils.hardware import Precision


class KerasAdam:
    """Keras's Adam, with the learning rate halved after 50 epochs without improvement."""

    def __init__(self, parameters: Iterable[nn.Parameter]) -> None:
        self.optimiser = torch.optim.Adam(parameters, lr=1e-3, fused=True)
        # Keras acts on the 50th epoch without improvement, and PyTorch on the epoch after `patience`.
        self._scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(
            self.optimiser, factor=0.5, patience=49, threshold=1e-4, threshold_mode="abs", min_lr=1e-4
        )
        self._step_count = 0
        self.prepare_step()

    def prepare_step(self) -> None:
        """Rescale ε, which Keras adds before the second moment's bias correction and PyTorch after it."""
        self._step_count += 1
        self.optimiser.param_groups[0]["eps"] = 1e-7 / math.sqrt(1 - 0.999**self._step_count)

    def finish_epoch(self, loss: float) -> None:
        self._scheduler.step(loss)


class AutoencoderTrainer:
    """Trains `network` on the same batches in every epoch, as Keras does once aeon has seeded it.

    `best_network` has the weights from the end of the epoch with the lowest value in `losses`.
    """

    def __init__(
        self, network: Autoencoder, series: Tensor, batches: Sequence[Indices], precision: Precision
    ) -> None:
        self.best_network = deepcopy(network).eval()
        self.losses: list[float] = []
        self.lowest_loss = math.inf
        self._network, self._series, self._precision = network, series, precision
        self._batches, self._adam = batches, KerasAdam(network.parameters())

    def train_until(self, epoch_count: int) -> None:
        """Train until `epoch_count` epochs are complete in all."""
        while len(self.losses) < epoch_count:
            loss = train(self._adam.optimiser, self._batches, self._compute_loss, self._adam.prepare_step)
            self.losses.append(loss)
            self._adam.finish_epoch(loss)
            if loss < self.lowest_loss:
                self.lowest_loss = loss
                self.best_network.load_state_dict(self._network.state_dict())

    def _compute_loss(self, rows: Indices) -> Tensor:
        batch = self._series[:, rows]
        with torch.autocast(batch.device.type, torch.bfloat16, enabled=self._precision == "bfloat16"):
            reconstruction = self._network(batch)
        return F.mse_loss(reconstruction.float(), batch)
