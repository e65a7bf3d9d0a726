"""A tensor whose class only carries metadata is served, and dressed as PyTorch would dress it."""

import contextlib
import copy
from typing import ClassVar

import pytest
import torch
import torch.nn.functional as F
from conftest import import_monai
from torch import nn
from torchvision import tv_tensors

import halokern
import halokern.functional as H


class Bare(torch.Tensor):
    pass


class Watching(torch.Tensor):
    seen: ClassVar = []

    @classmethod
    def __torch_function__(cls, func, types, args=(), kwargs=None):
        cls.seen.append(func)
        if func is F.silu:
            return "its own"
        return super().__torch_function__(func, types, args, kwargs)


DRESSES = {
    "bare": lambda x: x.as_subclass(Bare),
    "MetaTensor": lambda x: import_monai().data.MetaTensor(
        x, affine=2 * torch.eye(4), meta={"patient": 7}
    ),
    "tv_tensors": lambda x: x.as_subclass(tv_tensors.Image),
}
MODULES = {
    "interpolate": nn.Upsample(scale_factor=1.5, mode="bilinear"),
    "gelu": nn.GELU(),
    "leaky_relu": nn.LeakyReLU(inplace=True),
    "instance_norm": nn.InstanceNorm2d(4, affine=True),
    "group_norm": nn.GroupNorm(2, 4),
    "batch_norm": nn.BatchNorm2d(4),
    "adaptive_avg_pool2d": nn.AdaptiveAvgPool2d(3),
}


def assert_dressed_alike(actual, expected):
    assert type(actual) is type(expected)
    torch.testing.assert_close(*(y.as_subclass(torch.Tensor) for y in (actual, expected)))
    if type(expected).__name__ == "MetaTensor":
        assert actual.meta["patient"] == 7 and torch.equal(actual.affine, expected.affine)


@pytest.mark.parametrize("switch", ["patch", "convert"])
@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize("name", MODULES)
def test_a_result_has_pytorchs_class_metadata_and_gradient(name, dress, switch, device):
    x = torch.randn(2, 4, 6, 6, device=device, requires_grad=True)
    stock = copy.deepcopy(MODULES[name]).to(device)
    ours = halokern.convert(copy.deepcopy(stock), "all") if switch == "convert" else stock
    expected = stock(DRESSES[dress](x * 1))
    with halokern.patch("all") if switch == "patch" else contextlib.nullcontext():
        actual = ours(DRESSES[dress](x * 1))
    assert halokern.report() == {name: halokern.Calls(ran=1)}
    assert_dressed_alike(actual, expected)
    g = torch.randn(expected.shape, device=device)
    gradients = (
        torch.autograd.grad(y, x, g)[0].as_subclass(torch.Tensor) for y in (actual, expected)
    )
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize("dressed", ["logits", "labels", "both"])
def test_either_operand_of_a_loss_may_be_dressed(dressed, dress, device):
    x, labels = torch.randn(2, 4, 6, 6, device=device), torch.randint(4, (2, 6, 6), device=device)
    x = x if dressed == "labels" else DRESSES[dress](x)
    labels = labels if dressed == "logits" else DRESSES[dress](labels)
    expected = F.cross_entropy(x, labels)
    with halokern.patch():
        assert_dressed_alike(F.cross_entropy(x, labels), expected)
    assert halokern.report() == {"cross_entropy": halokern.Calls(ran=1)}


@pytest.mark.parametrize("dress", DRESSES)
def test_our_own_functions_dress_their_results_too(dress, device):
    x = DRESSES[dress](torch.randn(2, 4, 6, 6, device=device))
    assert_dressed_alike(H.group_norm(x, 2, activation="relu"), F.group_norm(x, 2).relu())
    assert halokern.report() == {"group_norm": halokern.Calls(ran=1)}


def test_a_tensor_that_is_written_in_place_is_the_result():
    x = torch.tensor([-1.0, 2.0]).as_subclass(Bare)
    with halokern.patch("all"):
        assert F.relu(x, inplace=True) is x and F.leaky_relu_(x) is x
    assert x.tolist() == [0, 2] and halokern.report()["relu"].ran == 1


@pytest.mark.parametrize("switch", ["patch", "convert"])
def test_a_class_sees_pytorchs_function_once_and_may_serve_it_itself(switch, lenient):
    model, x = nn.Sequential(nn.ReLU(), nn.SiLU()), torch.randn(3).as_subclass(Watching)
    Watching.seen.clear()
    with halokern.patch("all" if switch == "patch" else ()):
        assert (model if switch == "patch" else halokern.convert(model, "all"))(x) == "its own"
    assert Watching.seen == [F.relu, F.silu]
    report = halokern.report()
    assert (report["relu"].ran, report["silu"].handed_over.total()) == (1, 1)
