import pytest


@pytest.mark.slow
def test_update_centres_follows_the_gradient():
    torch = pytest.importorskip("torch")
    from tscbench.anomalies.type_network import update_centres

    centres = torch.tensor([[0.0, 0], [3, 0], [0, 40]], requires_grad=True)
    (gradient,) = torch.autograd.grad((5 - torch.pdist(centres)).clamp(min=0).sum(), centres)
    pull = torch.tensor([[-2.0, -1], [0, 0], [0, 0]])  # ((0 − 2) + (0 − 4), (0 − 3) + 0) / (1 + 2)
    updated = update_centres(centres, torch.tensor([[2.0, 3], [4, 0]]), torch.tensor([0, 0]))
    torch.testing.assert_close(updated, centres - 0.5 * (pull + gradient))
