"""The operators on enlarged logits, against PyTorch's on the stored ones."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import NEEDS_GPU

import halokern
import halokern.arrays as A
import halokern.functional as H
from halokern._torch.rule import ROUTES

RESIZES = [
    ((2, 5, 9, 13), (36, 52), {"mode": "bilinear"}),
    ((1, 21, 9, 9), (65, 65), {"mode": "bilinear", "align_corners": True}),
    ((2, 3, 4, 5, 6), (7, 11, 17), {"mode": "trilinear"}),
    ((2, 4, 30), (11,), {"mode": "linear"}),
    ((2, 4, 6, 7), (12, 28), {"mode": "nearest"}),
]


def portable(name):
    return ROUTES[f"interpolate_{name}"].theirs


def labels_for(x, size):
    labels = torch.randint(x.size(1), (len(x), *size), device=x.device)
    return labels.masked_fill(torch.rand(labels.shape, device=x.device) < 0.2, 255)


def assert_same_loss(x, expected, actuals):
    g = torch.rand_like(expected, dtype=torch.float32)
    gradient = torch.autograd.grad(expected.float(), x, g)
    for actual in actuals:
        torch.testing.assert_close(actual, expected.float(), rtol=1e-5, atol=1e-5)
        torch.testing.assert_close(
            torch.autograd.grad(actual, x, g), gradient, rtol=1e-5, atol=1e-5
        )


@pytest.mark.parametrize(("shape", "size", "how"), RESIZES)
def test_argmax_and_threshold(shape, size, how, device):
    x = torch.randn(shape, dtype=torch.float64, device=device, requires_grad=True)
    z = F.interpolate(x, size, **how).detach()
    for module, given in ((H, x), (A, x.detach())):
        labels, maxima = module.interpolate_argmax(
            given, size, **how, dtype=torch.uint8, return_max=True
        )
        torch.testing.assert_close((labels, maxima), (z.argmax(1).byte(), z.amax(1)))
        assert not maxima.requires_grad
        assert torch.equal(module.interpolate_threshold(given, size, 0.25, **how), z > 0.25)
    assert torch.equal(portable("argmax")(x, size, **how), z.argmax(1))
    assert torch.equal(portable("threshold")(x, size, 0.25, **how), z > 0.25)


def test_numpy_gives_numpy():
    x = np.float32([[[0, 4], [3, 1]]])
    labels = A.interpolate_argmax(x, 4, dtype=np.int16)
    assert (labels.dtype, labels.tolist()) == (np.int16, [[1, 1, 0, 0]])
    assert A.interpolate_threshold(x, 4, 2).tolist() == [[[0, 0, 1, 1], [1, 1, 0, 0]]]


@pytest.mark.parametrize(("shape", "size", "how"), RESIZES)
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize("smoothing", [0, 0.1])
def test_cross_entropy(shape, size, how, reduction, smoothing, device):
    x = torch.randn(shape, device=device, requires_grad=True)
    target, weight = labels_for(x, size), torch.rand(shape[1], device=device)
    options = {"ignore_index": 255, "reduction": reduction, "label_smoothing": smoothing}
    z = F.interpolate(x.double(), size, **how)
    actuals = (
        halokern.nn.InterpolateCrossEntropyLoss(weight, **options, **how)(x, target.byte()),
        portable("cross_entropy")(x, target, weight, **options, **how),
    )
    assert_same_loss(x, F.cross_entropy(z, target, weight.double(), **options), actuals)


@pytest.mark.parametrize(("shape", "size", "how"), RESIZES)
@pytest.mark.parametrize("reduction", ["none", "mean", "sum"])
@pytest.mark.parametrize(("gamma", "dtype"), [(0, torch.bool), (2, torch.half), (0.5, torch.uint8)])
def test_the_binary_loss(shape, size, how, reduction, gamma, dtype, device):
    x = torch.randn(shape, device=device, requires_grad=True)
    target = (torch.rand(*shape[:2], *size, device=device) * 2 - 1).clamp(0)
    target = (target if dtype.is_floating_point else target.round()).to(dtype)
    weight, pos_weight = (
        torch.rand(s, device=device) for s in (size, (shape[1], *[1] * len(size)))
    )
    z, t = F.interpolate(x.double(), size, **how), target.double()
    terms = F.binary_cross_entropy_with_logits(
        z, t, weight.double(), pos_weight=pos_weight.double(), reduction="none"
    )
    terms = terms * (1 - t * z.sigmoid() - (1 - t) * (-z).sigmoid()) ** gamma
    options = {"weight": weight, "pos_weight": pos_weight, "reduction": reduction, **how}
    actuals = (
        halokern.nn.InterpolateBCEWithLogitsLoss(**options, focal_gamma=gamma)(x, target),
        portable("binary_cross_entropy_with_logits")(x, target, **options, focal_gamma=gamma),
    )
    assert_same_loss(x, terms if reduction == "none" else getattr(terms, reduction)(), actuals)


@pytest.mark.parametrize(("shape", "size", "how"), RESIZES)
@pytest.mark.parametrize("of_labels", [False, True])
def test_overlap(shape, size, how, of_labels, device):
    x = torch.randn(shape, device=device, requires_grad=True)
    z = F.interpolate(x.double(), size, **how)
    if of_labels:
        target = labels_for(x, size)
        p = z.softmax(1) * (target != 255)[:, None]
        t = F.one_hot(target, 256)[..., : shape[1]].movedim(-1, 1)
    else:
        p, t = z.sigmoid(), (target := torch.rand_like(z) < 0.3)
    actuals = (
        halokern.nn.InterpolateOverlap(255, **how)(x, target),
        portable("overlap")(x, target, 255, **how),
    )
    assert_same_loss(x, torch.stack([p, p * t, t], 2).flatten(3).sum(3), actuals)


@pytest.mark.parametrize("module", ["ours", "pytorch"])
def test_binary_targets_as_pictures_give_them(module, device):
    loss, overlap = H.interpolate_binary_cross_entropy_with_logits, H.interpolate_overlap
    if module == "pytorch":
        loss, overlap = portable("binary_cross_entropy_with_logits"), portable("overlap")
    x, levels = torch.zeros(1, 1, 1, device=device), torch.tensor([[[0, 1, 255]]], device=device)
    one_bit = levels[..., 2:].byte().view(torch.bool)
    assert loss(x + 2, one_bit).item() == pytest.approx(0.1269, abs=1e-4)
    for target in (levels, levels.byte(), levels[0]):
        assert overlap(x, target, ignore_index=255).tolist() == [[[1, 0.5, 1]]]


def test_equal_logits_share_the_gradient_however_large(device):
    x = torch.full((1, 3, 1), -1e9, device=device, requires_grad=True)
    H.interpolate_cross_entropy(x, torch.tensor([[0]], device=device)).backward()
    assert x.grad.flatten().tolist() == pytest.approx([-2 / 3, 1 / 3, 1 / 3])


def step(x, target):
    loss, labels = H.interpolate_cross_entropy(x * 2, target, ignore_index=255, return_argmax=True)
    masks = H.interpolate_threshold(x, 9)
    loss = loss + H.interpolate_binary_cross_entropy_with_logits(x, masks, focal_gamma=2)
    for each in (target, masks):
        loss = loss + H.interpolate_overlap(x, each, 255).log1p().mean()
    return loss + (labels == target).float().mean()


def test_half_precision_under_autocast_gives_float32_and_the_same_bits_each_time(device):
    x = torch.randn(2, 7, 8, 8, device=device, dtype=torch.bfloat16, requires_grad=True)
    target = labels_for(x, (32, 32))
    with torch.autocast(device, torch.bfloat16):
        losses = [step(x, target) for _ in range(2)]
    torch.testing.assert_close(losses[0], step(x.float(), target))
    first, second = (torch.autograd.grad(loss, x)[0] for loss in losses)
    assert first.dtype == torch.bfloat16 and torch.equal(first, second)


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_compiler_runs_our_kernels(device, dynamic):
    compiled = torch.compile(step, fullgraph=True, dynamic=dynamic)
    for shape, size in (((2, 3, 5, 6), (20, 24)), ((2, 3, 8, 11), (17, 29))):
        x = torch.rand(shape, device=device, requires_grad=True)
        results = [f(x, target) for target in [labels_for(x, size)] for f in (compiled, step)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(loss, x) for loss in results))


@NEEDS_GPU
def test_a_cuda_graph_replays_a_step():
    def gradient():
        return torch.autograd.grad(step(x, target), x)[0]

    with torch.cuda.stream(stream := torch.cuda.Stream()):
        x = torch.randn(2, 7, 8, 8, device="cuda", requires_grad=True)
        target = labels_for(x, (30, 33))
        gradient()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph(), stream=stream):
            replayed = gradient()
        x.detach().normal_()
        graph.replay()
        assert torch.equal(replayed, gradient())


@NEEDS_GPU
def test_an_argmax_runs_whose_enlarged_logits_would_not_fit_the_card():
    side = 8192
    classes = 1 + torch.cuda.get_device_properties(0).total_memory // (2 * side**2)
    x = torch.randn(1, classes, 256, 256, device="cuda", dtype=torch.bfloat16)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    labels = H.interpolate_argmax(x, side, dtype=torch.int16)
    assert torch.cuda.max_memory_allocated() - before < 1.01 * labels.nbytes
    corner = F.interpolate(x[..., -8:, -8:].double(), 256, mode="bilinear").argmax(1)
    assert torch.equal(labels[:, -128:, -128:], corner[:, -128:, -128:].short())


def test_transforms_and_second_derivatives_are_handed_to_pytorch(device, lenient):
    x = torch.randn(1, 3, 3, 4, dtype=torch.float64, device=device, requires_grad=True)
    target = labels_for(x, (5, 9))

    def loss(x):
        return H.interpolate_cross_entropy(x, target, ignore_index=255, window=[(0.5, 3), (1, 4)])

    torch.testing.assert_close(torch.func.grad(loss)(x), torch.autograd.grad(loss(x), x)[0])
    assert torch.autograd.gradgradcheck(loss, x, fast_mode=True)
    reasons = set(halokern.report()["interpolate_cross_entropy"].handed_over)
    assert reasons == {"a transform of torch.func", "a second derivative"}


def test_an_export_holds_pytorchs_operators(lenient):
    class Labels(torch.nn.Module):
        def forward(self, x):
            return H.interpolate_argmax(x, (12, 20))

    x = torch.randn(1, 4, 3, 5)
    program = torch.export.export(Labels(), (x,))
    assert not [node for node in program.graph.nodes if "halokern" in str(node.target)]
    assert torch.equal(program.module()(x), Labels()(x))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda x, t: H.interpolate_argmax(x, 4, dtype=torch.uint8), "cannot hold 300 classes"),
        (lambda x, t: H.interpolate_argmax(x, 4, dtype=torch.int8), "labels must be one of"),
        (lambda x, t: H.interpolate_threshold(x, 4, mode="cubic"), "mode must be linear"),
        (lambda x, t: H.interpolate_cross_entropy(x, t.float()), "labels must be one of"),
        (lambda x, t: H.interpolate_cross_entropy(x, t[0]), "axes of input but C"),
        (lambda x, t: H.interpolate_cross_entropy(x, t, reduction="all"), "reduction must be"),
        (lambda x, t: H.interpolate_overlap(x, t[0]), "target must have"),
        (lambda x, t: H.interpolate_binary_cross_entropy_with_logits(x, t), "target must have"),
        (lambda x, t: H.interpolate_cross_entropy(x, t, torch.ones(2)), "weight must have"),
    ],
)
def test_bad_arguments_are_named(call, words, lenient):
    with pytest.raises((ValueError, TypeError, RuntimeError), match=words):
        call(torch.rand(1, 300, 2, 2), torch.zeros(1, 4, 4, dtype=torch.int64))
