"""Adaptive pooling is the mode "area", under PyTorch's names."""

import pytest
import torch
import torch.nn.functional as F

import halokern
import halokern.arrays as A
import halokern.functional as H


@pytest.mark.parametrize("is_batched", [True, False])
@pytest.mark.parametrize("size", [3, (5,), (None, 6), (2, None, 13)], ids=str)
def test_every_front_end_follows_pytorch(size, is_batched, device):
    rank = 2 if isinstance(size, int) else len(size)
    x = torch.randn(
        *[2, 3][not is_batched :], *[7, 9, 11][:rank], device=device, requires_grad=True
    )
    name, module = f"adaptive_avg_pool{rank}d", getattr(torch.nn, f"AdaptiveAvgPool{rank}d")(size)
    expected = getattr(F, name)(x, size)
    with halokern.patch():
        results = [getattr(F, name)(x, size), module(x)]
    results += [getattr(H, name)(x, size), halokern.convert(module)(x)]
    assert halokern.report()[name].ran == len(results)
    g = torch.randn_like(expected)
    wanted = torch.autograd.grad(expected, x, g)
    for y in results:
        torch.testing.assert_close(y, expected, check_stride=True)
        torch.testing.assert_close(torch.autograd.grad(y, x, g), wanted)
    torch.testing.assert_close(getattr(A, name)(x.detach(), size), expected)
    out = torch.empty_like(expected)
    assert getattr(A, name)(x.detach(), size, out=out) is out
    torch.testing.assert_close(out, expected)


def test_auto_leaves_a_mean_of_each_plane(device):
    with halokern.patch():
        F.adaptive_avg_pool2d(torch.randn(2, 3, 7, 7, device=device), (1, 1))
    assert halokern.report()["adaptive_avg_pool2d"].left.total() == 1


def test_bad_sizes_are_named():
    with pytest.raises(ValueError, match="output_size must have 2 sizes, got 3"):
        H.adaptive_avg_pool2d(torch.ones(1, 1, 4, 4), (1, 2, 3))
    with pytest.raises(ValueError, match="input must have 4 or 5 dimensions"):
        A.adaptive_avg_pool3d(torch.ones(4, 4).numpy(), 2)
