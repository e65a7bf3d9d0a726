"""Switched norms are PyTorch's, as functions, as modules, and fused with what follows them."""

import copy
import itertools
import pickle

import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import torchvision
from conftest import NORMS
from torch import nn
from torch.utils.checkpoint import checkpoint

import halokern


def layouts(device, dtype):
    for shape in [(3, 4), (3, 4, 5), (3, 4, 5, 6), (1, 4, 5, 1), (3, 4, 1, 1), (2, 4, 3, 5, 6)]:
        x = torch.randn(shape, device=device).to(dtype)
        last = x.movedim(1, -1).contiguous().movedim(-1, 1)
        yield from (x, last, x.mT.contiguous().mT, x[:1].expand(shape))
        yield from (torch.cat([t, t], 1)[:, :4] for t in (x, last))


def outcome(name, x, weight, updates):
    running = [torch.ones(4, device=x.device, dtype=weight.dtype) for _ in "mv"]
    given = (2, weight) if name == "group_norm" else (*running, weight, None, updates)
    try:
        return getattr(F, name)(x, *given), *running
    except (ValueError, RuntimeError) as error:
        return type(error), str(error)


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("autocast", [False, True])
def test_types_strides_and_errors_are_pytorchs(name, autocast, device):
    types = torch.float32, torch.bfloat16
    for dtype, wide, updates in itertools.product(types, types, (True, False)):
        weight = torch.rand(4, device=device).to(wide)
        for x in layouts(device, dtype):
            if (dtype, wide) == types and (autocast or device == "cuda"):
                continue  # there PyTorch takes a narrower weight, which is a call that we hand over
            with torch.autocast(device, torch.bfloat16, enabled=autocast):
                expected = outcome(name, x, weight, updates)
                with halokern.patch(name):
                    actual = outcome(name, x, weight, updates)
            if isinstance(expected[0], type):
                assert actual == expected
            else:
                torch.testing.assert_close(actual, expected, rtol=0.03, atol=0.05)
                assert actual[0].stride() == expected[0].stride(), (x.shape, x.stride())
    assert halokern.report()[name].ran


@pytest.mark.parametrize(
    "bad",
    [
        lambda x, m, v: F.group_norm(x, 3),
        lambda x, m, v: F.group_norm(x[:1, :, 0], 4),
        lambda x, m, v: F.group_norm(x, 2, m[:3]),
        lambda x, m, v: F.batch_norm(x[:1, :, :1], m, v, training=True),
        lambda x, m, v: F.batch_norm(x, m, v, m[:3], training=True),
        lambda x, m, v: F.batch_norm(x, m, v, training=True, eps=-1.0),
        lambda x, m, v: F.batch_norm(x, None, None),
        lambda x, m, v: F.instance_norm(x[..., :1], m, v),
        lambda x, m, v: F.instance_norm(x, use_input_stats=False),
    ],
)
def test_bad_input_gets_pytorchs_error(bad, lenient, device):
    given = [torch.rand(shape, device=device) for shape in ((2, 4, 3), 4, 4)]
    before = copy.deepcopy(given)
    with pytest.raises((ValueError, RuntimeError)) as expected:
        bad(*given)
    with halokern.patch("all"), pytest.raises(expected.type) as actual:
        bad(*given)
    assert str(actual.value) == str(expected.value)
    torch.testing.assert_close(given, before, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("kind", "options", "shape"),
    [
        ("GroupNorm", {"num_groups": 2, "num_channels": 4}, (3, 4, 5)),
        ("BatchNorm1d", {"momentum": None}, (9, 4)),
        ("BatchNorm2d", {"track_running_stats": False}, (3, 4, 5, 6)),
        ("BatchNorm3d", {"affine": False, "momentum": 0.3}, (3, 4, 2, 5, 6)),
        ("InstanceNorm1d", {"affine": True}, (4, 7)),
        ("InstanceNorm2d", {"track_running_stats": True}, (3, 4, 5, 6)),
        ("InstanceNorm3d", {"track_running_stats": True, "momentum": None}, (3, 4, 2, 5, 6)),
    ],
)
def test_a_module_follows_its_namesake(kind, options, shape, device):
    size = {} if kind == "GroupNorm" else {"num_features": 4}
    ours, theirs = (getattr(of, kind)(**size, **options).to(device) for of in (halokern.nn, nn))
    for is_training in (True, True, True, False):
        x = torch.randn(shape, device=device)
        actual = ours.train(is_training)(x, activation="relu", residual=x)
        torch.testing.assert_close(actual, (theirs.train(is_training)(x) + x).relu())
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
    with pytest.raises((ValueError, RuntimeError), match="expected|shape"):
        ours(x.flatten())
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def small_model():
    return nn.Sequential(
        torchvision.ops.Conv2dNormActivation(3, 8, activation_layer=nn.ReLU6),
        *(nn.Conv2d(8, 8, 1), nn.GroupNorm(2, 8), nn.SiLU()),
        *(nn.Conv2d(8, 8, 1), nn.InstanceNorm2d(8, affine=True), nn.LeakyReLU(0.2, True)),
        *(nn.BatchNorm2d(8), nn.Tanh()),
    )


def step(model, x):
    y = model(x)
    return y, torch.autograd.grad(y.square().mean(), [*model.parameters()]), model.state_dict()


def test_fusing_changes_no_state_and_revert_undoes_it(device):
    stock, x = small_model().to(device).double(), torch.randn(4, 3, 9, 9, device=device).double()
    model = halokern.convert(copy.deepcopy(stock), "all", fuse=True)
    twins = copy.deepcopy(model), pickle.loads(pickle.dumps(model))
    expected = step(stock, x)
    for each in (model, *twins):
        torch.testing.assert_close(step(each, x), expected)
    assert {*halokern.report()} == {*NORMS, "tanh"}
    assert repr(model) == repr(stock)
    kinds = [[*map(type, each.modules())] for each in (halokern.revert(model), stock)]
    assert kinds[0] == kinds[1]


def test_a_hook_or_a_slice_still_sees_the_norms_own_result():
    stock, x = small_model().eval(), torch.randn(4, 3, 9, 9)
    model, seen = halokern.convert(copy.deepcopy(stock), "all", fuse=True), []
    model[2].register_forward_hook(lambda *call: seen.append(call[2]))
    torch.testing.assert_close(model(x), stock(x))
    torch.testing.assert_close((*seen, model[:6](x)), (stock[:3](x), stock[:6](x)))


def test_a_fused_norm_that_is_left_to_pytorch_is_still_activated():
    stock, x = small_model(), torch.randn(4, 3, 9, 9)
    model = halokern.convert(copy.deepcopy(stock), fuse=True)
    torch.testing.assert_close(step(model, x), step(stock, x), rtol=0, atol=0)
    assert halokern.report()["group_norm"].left


@pytest.mark.parametrize("use_reentrant", [False, True])
def test_checkpointing(use_reentrant, device):
    stock = small_model().to(device).double()
    model = halokern.convert(copy.deepcopy(stock), "all", fuse=True)
    x = torch.randn(4, 3, 9, 9, device=device, dtype=torch.float64, requires_grad=True)
    for each in (stock, model):
        checkpoint(each, x, use_reentrant=use_reentrant).square().mean().backward()
    found = [([p.grad for p in each.parameters()], each.state_dict()) for each in (model, stock)]
    torch.testing.assert_close(*found)


@pytest.mark.parametrize("how", ["convert", "patch"])
def test_compiled(how, ops, device):
    stock, x = small_model().to(device).double(), torch.randn(4, 3, 9, 9, device=device).double()
    model = copy.deepcopy(stock)
    torch.compiler.reset()
    with halokern.patch(ops if how == "patch" else []):
        model = halokern.convert(model, ops if how == "convert" else [], fuse=True)
        model.compile(fullgraph=True, dynamic=how == "patch")
        actual = step(model, x)
    torch.testing.assert_close(actual, step(stock, x))
    assert bool(halokern.report()["batch_norm"].ran) == (ops == "all")


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = halokern.convert(small_model(), "all", fuse=True)
        self.norm = halokern.nn.BatchNorm2d(8)

    def forward(self, x):
        y = self.body(x)
        return self.norm(y, activation=("leaky_relu", 0.1), residual=y)


def test_exporters(lenient):
    model, x = Residual(), torch.randn(4, 3, 9, 9)
    traced = torch.fx.symbolic_trace(model)
    traced(x)
    assert model.norm.num_batches_tracked == 1
    expected = model.eval()(x).detach()
    exported = torch.export.export(model, (x,))
    assert "halokern" not in exported.graph_module.code
    graph = torch.onnx.export(model, (x,), dynamo=True).model_proto
    session = onnxruntime.InferenceSession(graph.SerializeToString())
    (in_onnx,) = session.run(None, {session.get_inputs()[0].name: x.numpy()})
    for actual in (traced.eval()(x), exported.module()(x), torch.from_numpy(in_onnx)):
        torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-4)


def test_torchscript(lenient, jit):
    model, x = Residual().eval(), torch.randn(4, 3, 9, 9)
    torch.testing.assert_close(jit.script(model.body)(x), model.body(x))
    torch.testing.assert_close(jit.trace(model, x)(x), model(x))
