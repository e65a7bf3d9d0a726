"""Modules, convert and patch."""

import copy
import pickle

import pytest
import torch
import torch.nn.functional as F
import torchvision
from torch import nn

import halokern


def model():
    return nn.Sequential(
        nn.Conv2d(3, 4, 3),
        nn.LeakyReLU(0.2, inplace=True),
        nn.Upsample(scale_factor=1.5, mode="bicubic"),
        nn.Sequential(nn.RReLU(), nn.UpsamplingBilinear2d(9), nn.UpsamplingNearest2d(12)),
        nn.Hardtanh(-0.1, 0.1),
    ).eval()


def test_convert_keeps_state_and_results(device):
    stock = nn.ModuleList(
        [model(), nn.BCEWithLogitsLoss(pos_weight=torch.rand(12)), nn.BCELoss(reduction="sum")]
    ).to(device)
    ours = pickle.loads(pickle.dumps(halokern.convert(copy.deepcopy(stock))))
    assert sum(type(module).__module__ == "halokern.nn" for module in ours.modules()) == 8
    torch.testing.assert_close(ours.state_dict(), stock.state_dict(), rtol=0, atol=0)

    x, t = torch.randn(2, 3, 8, 8, device=device), torch.rand(2, 4, 12, 12, device=device)
    actual, expected = ((m[0](x), m[1](t, t), m[2](t, t)) for m in (ours, stock))
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize(
    "stock",
    [
        nn.ReLU(True),
        nn.ReLU6(),
        nn.Hardsigmoid(),
        nn.Hardswish(True),
        nn.ELU(0.3),
        nn.Sigmoid(),
        nn.Tanh(),
        nn.Softplus(2, 3),
        nn.SiLU(True),
        nn.GELU(),
        nn.GELU("tanh"),
        nn.Mish(),
    ],
    ids=repr,
)
def test_convert_keeps_an_activations_options(stock, device):
    ours = halokern.convert(copy.deepcopy(stock))
    assert type(ours).__module__ == "halokern.nn"
    x = torch.linspace(-8, 8, 101, device=device, dtype=torch.float64)
    inputs = x.clone(), x.cpu().clone()  # on CUDA, PyTorch's hardsigmoid uses float32(1 / 6)
    torch.testing.assert_close(
        (ours(inputs[0]), inputs[0]),
        (stock(inputs[1]), inputs[1]),
        rtol=1e-12,
        atol=1e-12,
        check_device=False,
    )


def test_convert_swaps_only_what_is_named():
    converted = halokern.convert(model(), ops=["interpolate"])
    assert type(converted[1]) is nn.LeakyReLU and type(converted[2]) is halokern.nn.Upsample
    with pytest.raises(ValueError, match="'upsample'"):
        halokern.convert(converted, ops="upsample")


def test_patch_nests_and_is_undone():
    before = dict(vars(F))
    with halokern.patch("interpolate"):
        inner = halokern.patch()
        assert F.leaky_relu_ is halokern.functional.leaky_relu_
        inner.undo()
        assert (
            F.leaky_relu is before["leaky_relu"]
            and F.interpolate is halokern.functional.interpolate
        )
    assert vars(F) == before


def test_a_torchvision_model_gives_the_same_outputs_under_patch(device):
    network = torchvision.models.segmentation.deeplabv3_mobilenet_v3_large(
        weights=None, weights_backbone=None
    )
    # In training mode the batch norms keep the random network's outputs from vanishing.
    network.to(device, torch.float64).train()
    x = torch.randn(2, 3, 97, 129, device=device, dtype=torch.float64)

    def run():
        torch.manual_seed(0)
        return network(x)["out"]

    expected = run()
    with halokern.patch():
        actual = run()
    assert "halokern" in actual.grad_fn.name() and expected.std() > 0.01
    tolerance = 1e-9 if device == "cpu" else 1e-5  # there PyTorch's hardswish uses float32(1 / 6)
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)
