"""A public model learns from photographs the same way, stock and switched."""

import contextlib
import copy

import skimage.data
import torch
import torch.nn.functional as F
import transformers
from torch import nn

import halokern


def batches(device, steps):
    """Crops of photographs, each labelled with where it is brighter than its mean."""
    photographs = [skimage.data.astronaut(), skimage.data.coffee(), skimage.data.chelsea()]
    generator = torch.Generator().manual_seed(0)
    for _ in range(steps):
        corners = torch.randint(170, (len(photographs), 2), generator=generator).tolist()
        crops = [
            torch.from_numpy(photograph[top : top + 128 : 2, left : left + 128 : 2].copy())
            for photograph, (top, left) in zip(photographs, corners, strict=True)
        ]
        x = torch.stack(crops).permute(0, 3, 1, 2).to(device, torch.float32) / 255
        x = x - x.mean((1, 2, 3), keepdim=True)
        yield x, (x.mean(1, keepdim=True) > 0).float()


def losses_of(model, device, switch):
    optimizer = torch.optim.SGD(model.parameters(), 0.02, momentum=0.9)
    losses = []
    torch.manual_seed(0)
    with switch:
        for x, target in batches(device, 40):
            output = model(x)
            logits = F.interpolate(getattr(output, "logits", output), x.shape[2:], mode="bilinear")
            loss = F.binary_cross_entropy_with_logits(logits, target)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
    return torch.tensor(losses)


def test_the_losses_track_each_other(device):
    # SegFormer, made small. It resizes in its head, and we resize its logits.
    config = transformers.SegformerConfig(
        num_labels=1, depths=[1] * 4, hidden_sizes=[16, 32, 40, 64], decoder_hidden_size=32
    )
    model = transformers.SegformerForSemanticSegmentation(config).to(device)
    expected = losses_of(copy.deepcopy(model), device, contextlib.nullcontext())
    assert expected[-5:].mean() < 0.6 * expected[:5].mean()
    for ops in ("auto", "all"):
        actual = losses_of(copy.deepcopy(model), device, halokern.patch(ops))
        torch.testing.assert_close(actual, expected, rtol=0.02, atol=0)
    assert all(halokern.report()[name].ran for name in ("interpolate", "relu", "gelu"))


def test_fused_norms_learn_as_pytorchs_do(device):
    model = nn.Sequential(
        *(nn.Conv2d(3, 16, 3, 2, 1), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 16, 3, 1, 1), nn.GroupNorm(4, 16), nn.SiLU()),
        *(nn.Conv2d(16, 16, 3, 1, 1), nn.InstanceNorm2d(16, affine=True), nn.LeakyReLU()),
        nn.Conv2d(16, 1, 1),
    ).to(device)
    fused = halokern.convert(copy.deepcopy(model), "all", fuse=True)
    expected, actual = (losses_of(m, device, contextlib.nullcontext()) for m in (model, fused))
    assert expected[-5:].mean() < 0.6 * expected[:5].mean()
    torch.testing.assert_close(actual, expected, rtol=0.02, atol=0)
    assert [calls.ran for calls in halokern.report().values()] == [40] * 3
