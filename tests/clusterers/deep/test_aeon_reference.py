"""The PyTorch autoencoders beside aeon's TensorFlow ones."""

import numpy as np
import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("tensorflow")

import keras  # noqa: E402
import tensorflow as tf  # noqa: E402
from aeon.clustering.deep_learning import AEFCNClusterer, AEResNetClusterer  # noqa: E402

from tscbench.clusterers.deep.aeon_reference import ReferenceAEFCN, ReferenceAEResNet  # noqa: E402
from tscbench.clusterers.deep.autoencoder_training import KerasAdam  # noqa: E402
from tscbench.clusterers.deep.autoencoders import AEFCN, AEResNet  # noqa: E402
from tscbench.clusterers.deep.networks.autoencoder import Autoencoder, ConvolutionUnit  # noqa: E402
from tscbench.errors import InputError  # noqa: E402

pytestmark = pytest.mark.slow

FCN = {"n_layers": 2, "n_filters": [12, 5], "kernel_size": [8, 3], "latent_space_dim": 4}
RESNET = {"n_residual_blocks": 2, "n_conv_per_residual_block": 2, "n_filters": [12, 5], "kernel_size": [4, 3]}
SMALL_CASES = [(AEFCN, AEFCNClusterer, FCN), (AEResNet, AEResNetClusterer, RESNET)]
X = np.random.default_rng(0).normal(4, 2, size=(12, 2, 20))
SERIES = torch.tensor(X.transpose(2, 0, 1), dtype=torch.float32).contiguous()


def build_network_and_model(fast_class, aeon_class, params, shape=(2, 20)):
    network = fast_class(**params)._build_network(np.random.default_rng(0), shape)
    return network, aeon_class(**params, random_state=0).build_model(shape[::-1])


def assign_weights(targets, arrays):
    for target, array in zip(targets, arrays, strict=True):
        target.data.copy_(torch.tensor(array.copy()).reshape(target.shape))


def get_input_layer(layer):
    return layer.input._keras_history.operation


def copy_weights(model, network):
    encoder, decoder = model.layers[1:]
    norms = [layer for layer in encoder.layers + decoder.layers if hasattr(layer, "moving_mean")]
    units = [module for module in network.modules() if isinstance(module, ConvolutionUnit)]
    # Only shortcuts have width 1. Apart from them, both lists are in the order of the data's flow.
    norms.sort(key=lambda norm: get_input_layer(norm).kernel_size == (1,))
    units.sort(key=lambda unit: unit.convolution.kernel_size == (1, 1))
    for norm, unit in zip(norms, units, strict=True):
        kernel, bias = get_input_layer(norm).get_weights()
        if isinstance(get_input_layer(norm), keras.layers.Conv1DTranspose):
            kernel = kernel[::-1].transpose(0, 2, 1)
        scale, offset, mean, variance = norm.get_weights()
        assign_weights([unit.convolution.weight, *unit.norm.parameters()], [kernel.T, scale, offset])
        assign_weights([unit.norm.running_mean, unit.norm.running_var], [mean - bias, variance])
    for torch_layer, keras_layer in (
        (network.encoder.dense, encoder.layers[-1]),
        (network.from_latent, decoder.layers[1]),
    ):
        kernel, bias = keras_layer.get_weights()
        assign_weights(torch_layer.parameters(), [kernel.T, bias])
    assign_weights(network.decoder[-1].parameters(), decoder.layers[-1].get_weights())


@pytest.mark.parametrize(
    ("fast_class", "aeon_class", "params", "length"),
    [
        (AEFCN, AEFCNClusterer, {}, 8),
        (AEResNet, AEResNetClusterer, {}, 8),
        (
            AEFCN,
            AEFCNClusterer,
            {"n_layers": 2, "n_filters": 64, "kernel_size": 3, "latent_space_dim": 32},
            1000,
        ),
        (AEResNet, AEResNetClusterer, {"n_residual_blocks": 2, "n_filters": 64, "kernel_size": 3}, 1000),
    ],
)
def test_network_parameter_count_matches_keras(fast_class, aeon_class, params, length):
    network, model = build_network_and_model(fast_class, aeon_class, params, (1, length))
    # Keras also has a bias before each normalisation, which cancels it.
    cancelled = sum(unit.norm.num_features for unit in network.modules() if isinstance(unit, ConvolutionUnit))
    trained = sum(values.numel() for values in network.parameters()) + cancelled
    assert trained == sum(np.prod(w.shape) for w in model.trainable_weights)
    statistics = sum(values.numel() for values in network.buffers() if values.is_floating_point())
    assert trained + statistics == model.count_params()


@pytest.mark.parametrize("case", SMALL_CASES)
def test_initial_weights_match_keras_range(case):
    network, model = build_network_and_model(*case)
    initial = {name: values.clone() for name, values in network.state_dict().items()}
    copy_weights(model, network)
    for name, expected in network.state_dict().items():
        if expected.numel() >= 100 or expected.unique().numel() == 1:
            assert initial[name].abs().max().item() == pytest.approx(expected.abs().max().item(), rel=0.06), (
                name
            )


@pytest.mark.parametrize("case", SMALL_CASES)
@pytest.mark.parametrize("training", [False, True])
def test_network_with_copied_weights_matches_keras_output(case, training):
    network, model = build_network_and_model(*case)
    rng = np.random.default_rng(1)
    # Biases and normalisation statistics start at 0 or 1, which would hide an error.
    model.set_weights([w + rng.uniform(0, 0.3, w.shape) * (w.ndim == 1) for w in model.get_weights()])
    copy_weights(model, network)
    expected = model(X.transpose(0, 2, 1), training=training).numpy()
    actual = network.train(training)(SERIES).detach().transpose(0, 1).numpy()
    np.testing.assert_allclose(actual, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("case", "reference_class"), list(zip(SMALL_CASES, [ReferenceAEFCN, ReferenceAEResNet], strict=True))
)
def test_fit_from_copied_weights_matches_reference(case, reference_class, tmp_path, monkeypatch, capsys):
    """With one batch per epoch no shuffle differs, so losses, latent space and labels must agree."""
    monkeypatch.chdir(tmp_path)
    params = {**case[2], "n_clusters": 3, "n_epochs": 15, "precision": "float32", "random_state": 0}
    reference = reference_class(**params).fit(X)
    network, model = build_network_and_model(*case)
    copy_weights(model, network)
    monkeypatch.setattr(case[0], "_build_network", lambda *_: network)
    fast = case[0](**params).fit(X)
    np.testing.assert_allclose(fast.loss_curve_, reference.loss_curve_, rtol=1e-4)
    np.testing.assert_allclose(
        fast.embed(X), reference.embed(X), atol=0.02 * np.abs(reference.embed(X)).max()
    )
    assert fast.labels_.tolist() == reference.labels_.tolist() == reference.predict(X).tolist()
    assert len(set(reference.labels_)) == 3
    assert not list(tmp_path.iterdir())
    assert capsys.readouterr().out == ""


def test_both_engines_reuse_batches_in_every_epoch(monkeypatch):
    """If a release of Keras starts to reshuffle, the fast engine has to follow it."""
    recorded_batches = []

    def record_batch(batch, reconstruction):
        tf.numpy_function(lambda values: recorded_batches.append(values[:, 0, 0].tolist()), [batch], [])
        return tf.reduce_mean((batch - reconstruction) ** 2)

    model = AEFCNClusterer(**FCN, loss=record_batch).build_model((20, 2))
    model.fit(X.transpose(0, 2, 1), X.transpose(0, 2, 1), batch_size=4, epochs=2, verbose=0)
    assert len(recorded_batches) == 6
    assert recorded_batches[:3] == recorded_batches[3:]

    inputs, forward = [], Autoencoder.forward
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(Autoencoder, "forward", lambda network, x: inputs.append(x) or forward(network, x))
    AEFCN(**FCN, batch_size=4, n_epochs=2).fit(X)
    assert len(inputs) == 6
    torch.testing.assert_close(inputs[:3], inputs[3:])


def test_adam_matches_keras_for_gradients_near_epsilon():
    parameter, variable = torch.nn.Parameter(torch.zeros(3)), keras.Variable(np.zeros(3, "f"))
    adam, keras_adam = KerasAdam([parameter]), keras.optimizers.Adam()
    for epoch_gradients in np.random.default_rng(0).normal(0, 1e-6, (3, 2, 3)).astype("f"):
        for gradient in epoch_gradients:
            parameter.grad = torch.tensor(gradient)
            adam.optimiser.step()
            adam.prepare_step()
            keras_adam.apply([keras.ops.convert_to_tensor(gradient)], [variable])
        adam.finish_epoch(1.0)
    np.testing.assert_allclose(parameter.detach(), variable.numpy(), rtol=1e-3)


def test_learning_rate_schedule_matches_keras():
    model = keras.Sequential([keras.Input((1,))])
    model.compile(optimizer="adam")
    callback = keras.callbacks.ReduceLROnPlateau(monitor="loss", factor=0.5, patience=50, min_lr=1e-4)
    callback.set_model(model)
    adam = KerasAdam([torch.nn.Parameter(torch.zeros(1))])
    for epoch, loss in enumerate([5.0] * 70 + list(4 - 1e-7 * np.arange(250))):
        callback.on_epoch_end(epoch, {"loss": loss})
        adam.finish_epoch(loss)
        assert adam.optimiser.param_groups[0]["lr"] == pytest.approx(float(model.optimizer.learning_rate))
    assert adam.optimiser.param_groups[0]["lr"] == pytest.approx(1e-4)


def test_reference_rejects_bfloat16():
    with pytest.raises(InputError, match="float32 only"):
        ReferenceAEResNet(precision="bfloat16").fit(X)
