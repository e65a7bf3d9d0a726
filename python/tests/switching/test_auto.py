"""ops="auto" takes our kernel only where it wins, and a choice by size changes no bits."""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
from conftest import ACTIVATIONS, NEEDS_GPU

import halokern
from halokern._torch.switch import auto

BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


def test_what_is_left_is_pytorchs_and_no_error_in_strict_mode(device):
    x = torch.randn(1, 2, 4, 4, device=device, requires_grad=True)
    with halokern.patch("auto"):
        outputs = [F.relu(x), F.sigmoid(x), F.hardswish(x), F.leaky_relu(x)]
        outputs.append(F.interpolate(x, 5, mode="bilinear"))
    assert ["halokern" in y.grad_fn.name() for y in outputs] == [False] * 4 + [True]
    report = halokern.report()
    assert [calls.left.total() for calls in report.values()] == [1, 1, 1, 1, 0]
    assert "too small" in repr(report)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
@pytest.mark.parametrize("name", [n for n in ACTIVATIONS if n != "rrelu"])
def test_a_choice_by_size_changes_no_bits(name, dtype, device, monkeypatch):
    special = torch.tensor([0.0, -0.0, math.nan, math.inf, -math.inf, 1, -1, 6, 1e-42, -1e-42])
    x = torch.cat([special.repeat(40), 4 * torch.randn(5000), special]).to(device, dtype)
    grad = torch.randn_like(x)
    grad[::7], grad[::11] = math.inf, -0.0

    def bits():
        with halokern.patch("auto"):
            y = getattr(F, name)(x.requires_grad_())
        both = torch.stack([y.detach(), torch.autograd.grad(y, x, grad)[0]])
        return both.where(~both.isnan(), math.nan).view(BITS[x.element_size()])

    small = bits()
    monkeypatch.setattr(auto, "_LARGE_ON_THE_CPU", 0)
    monkeypatch.setattr(auto, "_LARGE_ON_CUDA", 0)
    assert torch.equal(bits(), small)
    if name == "leaky_relu" and dtype == torch.float32:
        assert halokern.report()[name].ran == 1


def test_a_norm_is_taken_by_its_shape_whether_or_not_it_needs_a_gradient(device):
    large = torch.randn(4, 8, 768, 768, device=device)
    running = torch.zeros(8, device=device), torch.ones(8, device=device)
    for x in (large, large.detach().requires_grad_()):
        with halokern.patch():
            for each in (x, x[..., :4, :4], x.view(-1, 8, 4, 4)):
                F.instance_norm(each)
            for training in (True, False):
                F.batch_norm(x, *running, training=training)
        report = halokern.report(reset=True)
        assert [(calls.ran, calls.left.total()) for calls in report.values()] == [(1, 2), (1, 1)]


def test_sampling_is_taken_on_the_cpu_if_it_is_large_and_on_cuda_in_deterministic_mode(device):
    x = torch.randn(2, 3, 8, 8, device=device)
    for side, is_deterministic in itertools.product((8, 200), (False, True)):
        torch.use_deterministic_algorithms(is_deterministic)
        try:
            with halokern.patch():
                F.grid_sample(x, x.new_zeros(2, side, side, 2), align_corners=False)
        finally:
            torch.use_deterministic_algorithms(False)
        is_taken = is_deterministic if device == "cuda" else side == 200
        assert halokern.report(reset=True)["grid_sample"].ran == is_taken


@NEEDS_GPU
def test_a_large_sampling_is_left_on_cuda_only_for_a_warp_of_float32_planes():
    x = torch.randn(4, 16, 8, 8, device="cuda")
    warp, points = x.new_zeros(4, 256, 256, 2), x.new_zeros(4, 16384, 4, 2)
    for input, grid, mode, ran in [
        (x, warp, "bilinear", 0),
        (x, warp, "bicubic", 1),
        (x, points, "bilinear", 1),
        (x.half(), warp.half(), "bilinear", 1),
        (x.to(memory_format=torch.channels_last), warp, "bilinear", 1),
    ]:
        with halokern.patch():
            F.grid_sample(input, grid, mode, align_corners=False)
        assert halokern.report(reset=True)["grid_sample"].ran == ran


@NEEDS_GPU
def test_a_small_nearest_resize_is_left_on_cuda_unless_it_keeps_its_format():
    x = torch.rand(2, 8, 16, 16, device="cuda")
    for keep_format, options, ran in [
        (False, {"scale_factor": 2}, 0),
        (False, {"size": (20, 30), "mode": "nearest-exact"}, 0),
        (False, {"scale_factor": 40}, 1),
        (False, {"size": 600}, 1),
        (True, {"scale_factor": 2}, 1),
    ]:
        with halokern.patch(keep_format=keep_format):
            F.interpolate(x, **options)
        assert halokern.report(reset=True)["interpolate"].ran == ran
