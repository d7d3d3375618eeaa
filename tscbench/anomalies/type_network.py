"""A classifier trained with a centre loss (Wen et al., ECCV 2016), which assigns series to types."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tscbench.clusterers.deep.base import MAX_INPUT, choose_device, run_inference, to_tensor
from tscbench.clusterers.deep.networks.layers import BatchNorm, Convolution, Linear, MeanOverTime
from tscbench.clusterers.deep.numerics import flush_subnormals
from tscbench.clusterers.deep.training import draw_epoch_batches, train
from tscbench.utils.arrays import ChannelScale, Floats, Indices, Labels

_EMBEDDING_SIZE, _EPOCH_COUNT, _BATCH_SIZE = 32, 50, 32
_CENTRE_LOSS_WEIGHT, _WEIGHT_DECAY, _MARGIN, _CENTRE_LEARNING_RATE = 0.01, 1e-4, 5.0, 0.5


def update_centres(centres: Tensor, embeddings: Tensor, types: Tensor) -> Tensor:
    """Step each centre towards its members in the batch, and away from centres nearer than the margin."""
    members = F.one_hot(types, len(centres)).T.to(centres.dtype)
    counts = members.sum(dim=1, keepdim=True)
    pull = (counts * centres - members @ embeddings) / (1 + counts)
    differences = centres[:, None] - centres
    push = (F.normalize(differences, dim=2) * (differences.norm(dim=2, keepdim=True) < _MARGIN)).sum(dim=1)
    return centres - _CENTRE_LEARNING_RATE * (pull - push)


class TypeNetwork:
    """Trained on construction. `types` count from 0, and each has at least one series."""

    def __init__(self, X: Floats, types: Labels, rng: np.random.Generator) -> None:
        self._scale, self._device = ChannelScale.from_collection(X), choose_device()
        layers: list[nn.Module] = []
        for n_in, n_out, kernel_size in ((X.shape[1], 32, 7), (32, 64, 5), (64, 64, 3)):
            layers += [Convolution(rng, n_in, n_out, kernel_size), BatchNorm(n_out), nn.ReLU()]
        encoder = nn.Sequential(*layers, MeanOverTime(), Linear(rng, 64, _EMBEDDING_SIZE))
        self._network = nn.Sequential(encoder, Linear(rng, _EMBEDDING_SIZE, int(types.max()) + 1)).to(
            self._device
        )
        with flush_subnormals():
            self._train_network(self._prepare_input(X), torch.from_numpy(types).to(self._device), rng)

    def predict(self, X: Floats) -> Labels:
        return run_inference(self._network, self._prepare_input(X)).argmax(dim=1).cpu().numpy()

    def _prepare_input(self, X: Floats) -> Tensor:
        # Clip extreme values: such a series must be flagged later, not rejected here.
        return to_tensor(self._scale.apply(X).clip(-MAX_INPUT, MAX_INPUT), self._device)

    def _train_network(self, series: Tensor, types: Tensor, rng: np.random.Generator) -> None:
        encoder, classifier = self._network
        initial_embeddings = run_inference(encoder, series)
        centres = torch.stack(
            [initial_embeddings[types == type_index].mean(dim=0) for type_index in types.unique()]
        )

        def compute_loss(indices: Indices) -> Tensor:
            nonlocal centres
            embeddings, batch_types = encoder(series[:, indices]), types[indices]
            centre_loss = (embeddings - centres[batch_types]).square().sum(dim=1).mean() / 2
            weight_norm = sum(weights.square().sum() for weights in classifier.parameters())
            centres = update_centres(centres, embeddings.detach(), batch_types)
            return (
                F.cross_entropy(classifier(embeddings), batch_types)
                + _CENTRE_LOSS_WEIGHT * centre_loss
                + _WEIGHT_DECAY * weight_norm
            )

        optimiser = torch.optim.SGD(self._network.parameters(), lr=0.01, momentum=0.9)
        for _ in range(_EPOCH_COUNT):
            train(optimiser, draw_epoch_batches(rng, len(types), _BATCH_SIZE), compute_loss)
