"""Modules, convert and revert."""

import copy
import pickle

import pytest
import torch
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
    ours = pickle.loads(pickle.dumps(halokern.convert(copy.deepcopy(stock), "all")))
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
    ours = halokern.convert(copy.deepcopy(stock), "all")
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


def test_revert_undoes_convert_in_place(ops):
    stock = model()
    before = pickle.dumps(stock)
    assert pickle.dumps(halokern.convert(stock, ops)) != before
    assert halokern.revert(stock) is stock
    assert b"halokern" not in pickle.dumps(stock)
    assert [vars(m).keys() for m in stock] == [vars(m).keys() for m in pickle.loads(before)]


def test_the_last_convert_holds_and_survives_a_pickle(device):
    x = torch.randn(8, device=device)
    module = halokern.convert(nn.Hardswish(), "all")
    module(x)
    pickle.loads(pickle.dumps(halokern.convert(module, "auto")))(x)
    calls = halokern.report()["hardswish"]
    assert (calls.ran, calls.left.total()) == (1, 1)


def test_a_converted_module_follows_pytorchs_conventions_and_a_direct_one_ours(lenient):
    x, options = torch.rand(1, 1, 37, 37), {"scale_factor": 37.1 / 37, "mode": "bicubic"}
    stock = nn.Upsample(**options)
    assert not torch.equal(stock(x), x)
    assert torch.equal(stock(x), halokern.convert(stock)(x))
    assert torch.equal(halokern.nn.Upsample(**options)(x), x)
