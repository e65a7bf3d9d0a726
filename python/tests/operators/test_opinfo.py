"""PyTorch's own samples under patch, crossed with every transform and exporter.

Each is held against the same program on stock PyTorch, unless that refuses it too.
"""

import contextlib
import io
import re

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import func
from torch.autograd import forward_ad
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import halokern

pytestmark = [pytest.mark.usefixtures("lenient"), pytest.mark.filterwarnings("ignore")]

OP_INFOS = [op for op in op_db if op.name.removeprefix("nn.functional.") in halokern.OPERATORS]
every_op = pytest.mark.parametrize("op", OP_INFOS, ids=lambda op: op.formatted_name)


def samples_of(op, device, dtype):
    """Pairs of a function of one tensor, and that tensor. They include the in-place forms."""
    name = op.name.removeprefix("nn.functional.")
    function, in_place = getattr(F, name), getattr(F, f"{name}_", None)
    torch.manual_seed(0)
    # RReLU's noise is our own.
    samples = [s for s in op.sample_inputs(device, dtype) if not s.kwargs.get("training")]
    pairs = [(lambda x, s=s: function(x, *s.args, **s.kwargs), s.input) for s in samples]
    for s in samples:
        if in_place is not None:
            pairs.append((lambda x, s=s: in_place(x * 1, *s.args, **s.kwargs), s.input))
        if "inplace" in getattr(function, "__annotations__", ()):
            options = s.kwargs | {"inplace": True}
            pairs.append((lambda x, s=s, o=options: function(x * 1, *s.args, **o), s.input))
    return [(f, x.clone()) for f, x in pairs]


def waves(like):
    return torch.arange(like.numel()).to(like).cos().reshape(like.shape)


def scalar(f):
    """Not linear in f, so that the second derivative exists even where f's is 0."""
    return lambda x: (f(x) ** 2).sum()


def backward(f, x, **options):
    x = x.detach().requires_grad_()
    y = f(x)
    return y, torch.autograd.grad(y, x, waves(y), **options), x


def twice_backward(f, x):
    _, (gradient,), x = backward(scalar(f), x, create_graph=True)
    return torch.autograd.grad(gradient, x, waves(x))


def forward_mode(f, x):
    with forward_ad.dual_level():
        return tuple(forward_ad.unpack_dual(f(forward_ad.make_dual(x, waves(x)))))


def on_cpu(f, x):
    with torch.autograd.graph.save_on_cpu():
        return twice_backward(f, x)


def pull_back_of(f, x):
    """The forward runs outside the transform that its backward is put through."""
    x = x.detach().requires_grad_()
    y = f(x)
    return (lambda g: torch.autograd.grad(y, x, g, retain_graph=True)[0]), waves(y)


def batched_backward(f, x):
    pull_back, g = pull_back_of(f, x)
    return func.vmap(pull_back)(torch.stack([g, g + 1]))


def inference(f, x):
    with torch.inference_mode():
        return f(x.clone())


TRANSFORMS = {
    "backward": backward,
    "twice backward": twice_backward,
    "inference mode": inference,
    "grad": lambda f, x: func.grad(scalar(f))(x),
    "jvp": lambda f, x: func.jvp(f, (x,), (waves(x),)),
    "vmap": lambda f, x: backward(func.vmap(f), torch.stack([x, x / 2])),
    "grad in vmap": lambda f, x: func.vmap(func.grad(scalar(f)))(torch.stack([x, x / 2])),
    "jacrev": lambda f, x: func.jacrev(lambda s: f(x * s).flatten()[:3])(x.new_ones(())),
    "hessian": lambda f, x: func.hessian(lambda s: scalar(f)(x * s))(x.new_ones(())),
    "functionalize": lambda f, x: func.functionalize(f)(x),
    "forward mode": forward_mode,
    "checkpoint": lambda f, x: twice_backward(lambda x: checkpoint(f, x, use_reentrant=False), x),
    "saved-tensor hooks": on_cpu,
    "vmap of a backward": batched_backward,
    "forward mode of a backward": lambda f, x: forward_mode(*pull_back_of(f, x)),
    "vectorized jacobian": lambda f, x: torch.autograd.functional.jacobian(
        lambda x: f(x).flatten()[:3], x, vectorize=True
    ),
}


def assert_close(actual, expected):
    # PyTorch's hardsigmoid and hardswish may use float32(1 / 6) in float64.
    tolerance = 1e-6 if expected[0].dtype == torch.float64 else 1e-4
    torch.testing.assert_close(actual, expected, rtol=tolerance, atol=tolerance)


@every_op
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_transforms(op, transform, device):
    compared = 0
    for f, x in samples_of(op, device, torch.float64):
        try:
            expected = tree_leaves(TRANSFORMS[transform](f, x))
        except (RuntimeError, IndexError):
            continue
        for ops in ("all", "auto"):
            with halokern.patch(ops):
                assert_close(tree_leaves(TRANSFORMS[transform](f, x)), expected)
        compared += 1
    if not compared:
        pytest.skip("stock PyTorch refuses every sample")
    if transform in ("backward", "twice backward", "checkpoint", "vmap of a backward"):
        assert any(calls.ran for calls in halokern.report().values())


class Samples(torch.nn.Module):
    """All of an operator's samples in one program, since each export takes a second."""

    def __init__(self, functions):
        super().__init__()
        self.functions = functions

    def forward(self, inputs):
        return tuple(f(inputs[i]) for i, f in enumerate(self.functions))


def with_gradients(op, module, inputs):
    if not op.supports_autograd:
        return module(inputs)
    inputs = [x.detach().requires_grad_() for x in inputs]
    outputs = module(inputs)
    return [*outputs, *torch.autograd.grad(outputs, inputs, [*map(waves, outputs)])]


def graph_module(trace):
    def export(module, inputs):
        traced = trace(module, inputs)
        return re.sub(r"#.*", "", traced.code), traced

    return export


def traced_by_jit(module, inputs):
    """Its code would also have the names of Python's variables."""
    traced = torch.jit.trace(module, (inputs,), check_trace=False)
    nodes = traced.inlined_graph.nodes()
    return [
        (
            node.kind(),
            [each.toIValue() for each in node.inputs() if "Tensor" not in str(each.type())],
        )
        for node in nodes
    ], traced


def onnx_file(dynamo):
    def export(module, inputs):
        if dynamo:
            graph = torch.onnx.export(module, (inputs,), verbose=False, optimize=False).model.graph
            return [node.op_type for node in graph], None
        torch.onnx.export(module, (inputs,), file := io.BytesIO(), dynamo=False)
        graph = onnx.load_from_string(file.getvalue()).graph
        return [(node.op_type, [*node.attribute]) for node in graph.node], None

    return export


EXPORTERS = {
    "export": graph_module(lambda m, x: torch.export.export(m, (x,)).module()),
    "strict export": graph_module(lambda m, x: torch.export.export(m, (x,), strict=True).module()),
    "jit.trace": traced_by_jit,
    "fx": graph_module(lambda m, _: torch.fx.symbolic_trace(m)),
    "make_fx": graph_module(lambda m, x: make_fx(m)(x)),
    "onnx": onnx_file(dynamo=True),
    "onnx by tracing": onnx_file(dynamo=False),
}


@every_op
@pytest.mark.parametrize("exporter", EXPORTERS)
def test_exporters(op, exporter, device):
    def export():
        """Of fresh samples, since a norm updates its running statistics."""
        samples = samples_of(op, device, torch.float32)
        if exporter == "onnx by tracing" and "group_norm" in op.name:
            samples = [(f, x) for f, x in samples if x.numel()]  # or PyTorch divides by zero
        functions, inputs = map(list, zip(*samples, strict=True))
        torch.compiler.reset()
        with contextlib.redirect_stderr(io.StringIO()), torch.no_grad():
            return *EXPORTERS[exporter](Samples(functions).eval(), inputs), inputs

    try:
        expected, stock, inputs = export()
    except Exception as error:
        pytest.skip(f"stock PyTorch refuses it: {type(error).__name__}")
    for ops in ("all", "auto"):
        with halokern.patch(ops):
            actual, traced, _ = export()
        assert actual == expected
        if traced is not None:
            assert_close(with_gradients(op, traced, inputs), with_gradients(op, stock, inputs))


@every_op
def test_compile(op, ops, device):
    functions, inputs = map(list, zip(*samples_of(op, device, torch.float64), strict=True))
    module = Samples(functions)
    expected = with_gradients(op, module, inputs)
    torch.compiler.reset()
    with halokern.patch(ops):
        actual = with_gradients(
            op, torch.compile(module, backend="aot_eager", fullgraph=True), inputs
        )
    assert_close(actual, expected)
