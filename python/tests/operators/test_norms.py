"""The norms, against PyTorch's in float64."""

import random

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import NEEDS_GPU, NORMS
from halokern._generated.names import ACTIVATIONS

import halokern
import halokern.arrays as A
import halokern.functional as H
from halokern._torch.rule import ROUTES

TYPES = [torch.float16, torch.bfloat16, torch.float32, torch.float64]


def channels_last(x):
    return x.movedim(1, -1).contiguous().movedim(-1, 1)


def call(module, name, x, weight=None, bias=None, running=(None, None), updates=True, **more):
    if name == "group_norm":
        return module.group_norm(x, more.pop("groups", 2), weight, bias, **more)
    return getattr(module, name)(x, *running, weight, bias, updates, **more)


def stock(name, x, weight=None, *given, activation=None, residual=None, **more):
    y = call(F, name, x, x.new_ones(x.size(1)) if weight is None else weight, *given, **more)
    y = y if residual is None else y + residual
    kind, *options = activation if isinstance(activation, tuple) else [activation]
    if kind == "gelu_tanh":
        return F.gelu(y, approximate="tanh")
    return getattr(F, kind)(y, *options) if kind else y


def assert_near(ours, theirs, dtype):
    """Within two roundings to that type, at the tensor's scale."""
    slack = max(2 * torch.finfo(dtype).eps, 1e-12 if dtype == torch.float64 else 2e-5)
    scale = max(theirs.abs().max().item(), 1)
    torch.testing.assert_close(ours.double(), theirs, rtol=0, atol=slack * scale)


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("dtype", TYPES)
def test_random_calls_and_their_gradients(name, dtype, device):
    draw = random.Random(f"{name} {dtype}")
    for _ in range(40):
        groups = draw.choice([1, 2, 3, 8])
        shape = [draw.choice([1, 2, 5, 33]), groups * draw.choice([1, 2, 5, 16])]
        shape += draw.choice([[7], [96], [5, 7], [16, 24], [33, 35], [3, 4, 5]])
        wide = draw.choice([dtype, torch.promote_types(dtype, torch.float32)])
        layouts = [lambda t: t, channels_last, lambda t: t.flip(0).mT.contiguous().mT]
        layouts += [lambda t: torch.cat([t.new_zeros(1), t.flatten()])[1:].view(t.shape)]
        x, r, g = (draw.choice(layouts)(torch.randn(shape, device=device).to(dtype)) for _ in "xrg")
        w, b, mean, variance = (0.5 + torch.rand(shape[1], device=device).to(wide) for _ in "wbmv")
        leaves = [x, *(draw.choice([t, t, None]) for t in (w, b)), draw.choice([r, None])]
        more = {"activation": draw.choice([None, "silu", "silu", ("leaky_relu", 1.0), "tanh"])}
        if name == "group_norm":
            more["groups"] = groups
        else:
            more["updates"] = draw.random() < 0.7

        results = []
        for function, cast in ((lambda *a, **k: call(H, *a, **k), None), (stock, torch.float64)):
            own = [t if t is None else t.detach().to(cast).requires_grad_() for t in leaves]
            if cast:
                own = [t if t is None else t.detach().contiguous().requires_grad_() for t in own]
            running = mean.to(cast, copy=True), variance.to(cast, copy=True)
            y = function(name, *own[:3], running, residual=own[3], **more)
            wanted = [t for t in own if t is not None]
            incoming = g if cast is None else g.to(cast).contiguous()
            results.append([y, *running, *torch.autograd.grad(y, wanted, incoming)])
        for ours, theirs in zip(*results, strict=True):
            assert_near(ours, theirs.detach(), dtype)


@pytest.mark.parametrize(
    "activation", [*ACTIVATIONS, ("leaky_relu", 0.2), ("hardtanh", -0.5, 0.25)]
)
def test_every_activation(activation, device):
    x, r = (torch.randn(3, 4, 5, 6, device=device, requires_grad=True) for _ in "xr")
    ys = [
        call(H, "group_norm", x, activation=activation, residual=r),
        stock("group_norm", x, activation=activation, residual=r),
        ROUTES["group_norm"].theirs(x, 2, activation=activation, residual=r),
    ]
    g = torch.randn_like(x)
    results = [(y, *torch.autograd.grad(y, (x, r), g)) for y in ys]
    torch.testing.assert_close(results[0], results[1])
    torch.testing.assert_close(results[2], results[1])


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("layout", [torch.Tensor.contiguous, channels_last])
def test_a_result_keeps_its_inputs_type_and_layout_under_autocast(name, layout, device):
    x = layout(torch.randn(2, 4, 5, 6, device=device, dtype=torch.bfloat16))
    with torch.autocast(device, torch.bfloat16):
        y = call(H, name, x, torch.ones(4, device=device))
    assert (y.dtype, y.stride()) == (x.dtype, x.stride())


@pytest.mark.parametrize("name", NORMS)
def test_a_large_mean_does_not_cancel(name, device):
    x = 10_000 + torch.randn(4, 6, 120, 130, device=device)
    for given in (x, channels_last(x)):
        assert (call(H, name, given) - stock(name, x.double())).abs().max() < 0.01


def test_what_a_call_keeps_for_its_gradient(device):
    x, r = (torch.randn(2, 8, 16, 16, device=device, requires_grad=True) for _ in "xr")

    def kept(**fused):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: sizes.append(t.numel()), id):
            H.group_norm(x, 4, **fused)
        return sorted(sizes)

    assert kept(activation="silu") == kept(residual=r) == [2 * 2 * 4, x.numel()]
    assert kept(activation="relu", residual=r) == [2 * 2 * 4, x.numel(), x.numel()]


@pytest.mark.parametrize("name", NORMS)
def test_an_empty_batch(name, device):
    x, w = (torch.ones(s, device=device, requires_grad=True) for s in ((0, 4, 3, 3), 4))
    running = torch.zeros(4, device=device), torch.ones(4, device=device)
    y = call(H, name, x, w, None, running, activation="relu")
    dx, dw = torch.autograd.grad(y.sum(), (x, w))
    assert y.shape == dx.shape == x.shape
    assert (dw.tolist(), running[0].tolist(), running[1].tolist()) == ([0] * 4, [0] * 4, [1] * 4)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"weight": torch.ones(3)}, r"weight must have the shape \[4\], got \[3\]"),
        (
            {"bias": torch.ones(4).double()},
            "bias must have the type of input, float32, got float64",
        ),
        ({"residual": torch.ones(2, 4, 1)}, "residual must have the shape of input"),
        ({"activation": "swish"}, "activation must be one of none, leaky_relu"),
        ({"activation": ("relu", 1)}, "the activation relu takes 0 options, got 1"),
        ({"activation": ("hardtanh", 2, 1)}, "min_val cannot be greater than max_val"),
        ({"activation": F.relu}, "activation must be a name"),
        ({"eps": -1.0}, "eps must not be negative"),
        ({"running_var": None}, "give both running_mean and running_var"),
        ({"input": torch.ones(1, 4)}, "more than one element must share statistics"),
        ({"input": torch.ones(4)}, r"input must have the shape \(N, C, spatial...\)"),
    ],
)
def test_bad_input_leaves_the_running_statistics(given, message, lenient):
    mean, variance = torch.zeros(4), torch.ones(4)
    usual = {"input": torch.randn(2, 4, 3), "running_mean": mean, "running_var": variance}
    with pytest.raises(RuntimeError, match=message):
        H.batch_norm(**usual | given, training=True)
    assert (mean.tolist(), variance.tolist()) == ([0] * 4, [1] * 4)


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("updates", [False, True])
def test_second_derivatives(name, updates, lenient, device):
    how = {"dtype": torch.float64, "device": device}
    shapes = (2, 4, 3), 4, 4, (2, 4, 3)
    leaves = [torch.randn(shape, **how, requires_grad=True) for shape in shapes]

    def function(x, w, b, r):
        running = torch.full([4], 0.5, **how), torch.full([4], 2.0, **how)
        return call(H, name, x, w, b, running, updates, activation="silu", residual=r)

    assert torch.autograd.gradcheck(function, leaves, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(function, leaves)
    assert halokern.report()[name].handed_over["a second derivative"]


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_whole(name, dynamic, device):
    def function(x, w, r, *running):
        return call(H, name, x, w, None, running, activation=("leaky_relu", 0.2), residual=r) * 2

    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, dynamic=dynamic, backend="aot_eager")
    for batch in (3, 5):
        shapes = (batch, 4, 6, 7), 4, (batch, 4, 6, 7)
        leaves = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
        results = []
        for each in (function, compiled):
            running = torch.zeros(4, device=device), torch.ones(4, device=device)
            y = each(*leaves, *running)
            results.append([y, *running, *torch.autograd.grad(y.square().sum(), leaves)])
        torch.testing.assert_close(*results, rtol=0, atol=0)


@NEEDS_GPU
def test_a_cuda_graph_updates_the_running_statistics_at_each_replay():
    x = torch.randn(8, 16, 9, 9, device="cuda")
    ours, theirs = (kind.BatchNorm2d(16).cuda() for kind in (halokern.nn, torch.nn))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        (gradient,) = torch.autograd.grad(ours(x, activation="relu").square().sum(), ours.weight)
    for _ in range(3):
        x.normal_()
        graph.replay()
        (expected,) = torch.autograd.grad(theirs(x).relu().square().sum(), theirs.weight)
        torch.testing.assert_close(gradient, expected, rtol=1e-4, atol=0)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_numpy_arrays_take_lists_and_update_their_running_statistics():
    x = channels_last(torch.randn(3, 4, 5, 6))
    mean, variance, running = np.zeros(4, "f"), np.ones(4, "f"), (torch.zeros(4), torch.ones(4))
    y = A.batch_norm(x.numpy(), mean, variance, [1, 2, 3, 4], np.ones(4), True, activation="relu")
    expected = F.batch_norm(x, *running, torch.arange(1.0, 5), torch.ones(4), True).relu()
    assert y.strides == x.numpy().strides
    torch.testing.assert_close([*map(torch.from_numpy, (y, mean, variance))], [expected, *running])
    frozen = A.instance_norm(x.numpy(), [0] * 4, [4] * 4, use_input_stats=False, eps=0)
    assert np.array_equal(frozen, x.numpy() / 2)
    torch.testing.assert_close(A.group_norm(x, 2, residual=x), F.group_norm(x, 2) + x)
    with pytest.raises(TypeError, match="running_mean is updated, so it must be an array"):
        A.batch_norm(x.numpy(), [0] * 4, variance, training=True)
