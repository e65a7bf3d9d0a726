"""What leaves the process holds PyTorch's own operators, and works where halokern is absent."""

import contextlib
import io
import pickle
import subprocess
import sys
from pathlib import Path

import onnx
import onnxruntime
import pytest
import torch
import torch.nn.functional as F
import torchvision
from functorch.compile import make_boxed_compiler
from halokern._generated.names import MODULES
from torch import nn
from torch._dynamo.backends.common import aot_autograd
from torch.fx.experimental.proxy_tensor import make_fx
from torchvision.models.feature_extraction import create_feature_extractor

import halokern
import halokern.functional as H

pytestmark = [pytest.mark.usefixtures("lenient"), pytest.mark.filterwarnings("ignore")]


class Direct(nn.Module):
    def __init__(self):
        super().__init__()
        self.like, self.relu = halokern.nn.InterpolateLike("bilinear"), halokern.nn.ReLU()

    def forward(self, x):
        y = H.interpolate(H.gelu(H.relu(x * 1, inplace=True)), scale_factor=2.0)
        return self.like(self.relu(H.tanh_(H.silu(y))), x) + H.rrelu_with_noise(x)[0]


@pytest.fixture(params=["patch", "patch auto", "convert", "convert auto", "direct"])
def model(request):
    how, _, ops = request.param.partition(" ")
    stock = nn.Sequential(nn.Conv2d(3, 4, 1), nn.ReLU(), nn.Upsample(scale_factor=2), nn.GELU())
    if how == "direct":
        stock = Direct()
    elif how == "convert":
        halokern.convert(stock, ops or "all")
    with halokern.patch(ops or "all") if how == "patch" else contextlib.nullcontext():
        yield stock.eval()


SIDES = ({2: torch.export.Dim("height", max=99), 3: torch.export.Dim("width", max=99)},)


def from_onnx(model, x, dynamo):
    if dynamo:
        program = torch.onnx.export(model, (x,), dynamic_shapes=SIDES, verbose=False)
        contents = program.model_proto.SerializeToString()
    else:
        names = {"input_names": ["x"], "dynamic_axes": {"x": [2, 3]}}
        torch.onnx.export(model, (x,), file := io.BytesIO(), dynamo=False, **names)
        contents = file.getvalue()
    session = onnxruntime.InferenceSession(contents)
    name = session.get_inputs()[0].name
    return lambda x: torch.from_numpy(session.run(None, {name: x.numpy()})[0])


EXPORTERS = {
    "export": lambda m, x: torch.export.export(m, (x,), dynamic_shapes=SIDES).module(),
    "strict": lambda m, x: torch.export.export(m, (x,), dynamic_shapes=SIDES, strict=True).module(),
    "jit.trace": lambda m, x: torch.jit.trace(m, x),
    "jit.script": lambda m, _: torch.jit.script(m),
    "fx": lambda m, _: torch.fx.symbolic_trace(m),
    "make_fx": lambda m, x: make_fx(m, tracing_mode="symbolic", _allow_non_fake_inputs=True)(x),
    "onnx": lambda m, x: from_onnx(m, x, dynamo=True),
    "onnx by tracing": lambda m, x: from_onnx(m, x, dynamo=False),
}


@pytest.fixture(autouse=True)
def needs_torchscript(request):
    if "jit" in request.node.name or "tracing" in request.node.name:
        request.getfixturevalue("jit")


def operators_of(traced):
    if isinstance(traced, torch.jit.ScriptModule):
        return {node.kind() for node in traced.inlined_graph.nodes()}
    nodes = traced.graph.nodes if hasattr(traced, "graph") else ()
    return {f"{getattr(n.target, '__module__', '')} {n.target}" for n in nodes}


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_exports_are_standard_and_their_sizes_stay_dynamic(model, exporter):
    classes = [type(module) for module in model.modules()]
    traced = EXPORTERS[exporter](model, torch.randn(2, 3, 5, 6))
    assert not [name for name in operators_of(traced) if "halokern" in name or "PythonOp" in name]
    x = torch.randn(2, 3, 9, 7)
    torch.testing.assert_close(traced(x), model(x))
    assert [type(module) for module in model.modules()] == classes


class OurModes(nn.Module):
    def forward(self, x):
        y = H.interpolate(x, scale_factor=1.5, mode="lanczos", antialias=True)
        rows = H.interpolate(x[:, 0], 4, mode="cubic", antialias=True)
        return H.interpolate_like(y, x, "linear") + rows.mean()


@pytest.mark.parametrize("exporter", ["export", "jit.trace", "make_fx", "onnx", "onnx by tracing"])
def test_modes_that_pytorch_lacks_are_exported_too(exporter):
    traced = EXPORTERS[exporter](OurModes().eval(), torch.randn(2, 3, 5, 6))
    assert not [name for name in operators_of(traced) if "halokern" in name]
    x = torch.randn(2, 3, 9, 31)
    torch.testing.assert_close(traced(x), OurModes()(x))


class Conventions(nn.Module):
    def forward(self, x):
        y = H.interpolate(x, (7, 9), mode=("nearest", "cubic"), window=((0, 1.5), (0.25, 2)))
        z = H.onnx_resize(x, sizes=[7, 9], axes=[2, 3], mode="cubic", antialias=1)
        return y + z + H.onnx_resize(x, scales=[1, 1, 1.5, 1.25]).mean()


@pytest.mark.parametrize("exporter", [name for name in EXPORTERS if name != "jit.script"])
def test_the_conventions_are_exported_too(exporter):
    traced = EXPORTERS[exporter](Conventions().eval(), torch.randn(2, 3, 5, 6))
    assert exporter == "fx" or not [name for name in operators_of(traced) if "halokern" in name]
    x = torch.randn(2, 3, 11, 31)
    torch.testing.assert_close(traced(x), Conventions()(x))


@pytest.mark.parametrize("name", halokern.OPERATORS)
def test_every_module_can_be_scripted(name, ops, jit):
    for kind in MODULES[name]:
        given = {"interpolate": [4], "group_norm": [1, 2], "batch_norm": [2], "instance_norm": [2]}
        module = getattr(nn, kind)(*given.get(name, [2] if "pool" in name else [])).eval()
        x = torch.rand(1, 2, *[3] * (int(kind[-2]) if kind[-2].isdigit() else 2))
        inputs = [x] * (1 + ("cross" in name))
        expected = module(*inputs)
        with halokern.patch(ops):
            scripted = torch.jit.script(module)
        assert torch.equal(scripted(*inputs), expected)
        assert torch.equal(torch.jit.script(halokern.convert(module, ops))(*inputs), expected)


@pytest.mark.parametrize("exporter", ["make_fx", "jit.trace"])
def test_a_trace_without_gradients_still_has_them(exporter):
    traced = EXPORTERS[exporter](lambda v: H.silu(v) + v, torch.zeros(1))
    x = torch.zeros(1, requires_grad=True)
    assert torch.autograd.grad(traced(x), x)[0] == 1.5


def test_a_traced_size_follows_its_tensor(jit):
    x, small, large = (torch.rand(1, 1, side, side) for side in (2, 3, 4))
    for resize in (H.interpolate_like, lambda x, like: H.interpolate(x, like.shape[2:])):
        traced = torch.jit.trace(lambda x, like, f=resize: f(x, like), (x, small))
        assert traced(x, large).shape == large.shape


def test_resnet_gives_its_features(ops):
    resnet, x = torchvision.models.resnet18().eval(), torch.rand(1, 3, 32, 32)
    expected = create_feature_extractor(resnet, ["layer2"])(x)
    with halokern.patch(ops):
        torch.testing.assert_close(create_feature_extractor(resnet, ["layer2"])(x), expected)


def test_resnet_keeps_its_relus(ops, jit):
    resnet, x = torchvision.models.resnet18().eval(), torch.rand(1, 3, 32, 32)

    def export():
        with torch.no_grad():
            torch.onnx.export(resnet, (x,), file := io.BytesIO(), dynamo=False)
        return file.getvalue()

    expected = export()
    with halokern.patch(ops):
        actual = export()
    assert actual == expected
    assert sum(node.op_type == "Relu" for node in onnx.load_from_string(actual).graph.node) == 17


LOAD = """
import pickle, sys, torch
sys.modules["halokern"] = None
x, expected = torch.load("values.pt")
layer, function = pickle.load(open("layer.pkl", "rb"))
scripted = [torch.jit.load("layer.jit")] if hasattr(torch.jit, "script") else []
for model in layer, torch.export.load("layer.pt2").module(), *scripted:
    torch.testing.assert_close(model(x), expected)
assert function is torch.nn.functional.interpolate
"""


def test_files_made_under_patch_load_without_halokern(tmp_path):
    with halokern.patch("all"):
        layer = nn.Sequential(
            nn.TransformerEncoderLayer(8, 2, 16, activation="gelu"), nn.ReLU(), nn.Upsample(11)
        ).eval()
        x = torch.randn(3, 2, 8)
        torch.save((x, layer(x)), tmp_path / "values.pt")
        (tmp_path / "layer.pkl").write_bytes(pickle.dumps((layer, F.interpolate)))
        torch.export.save(torch.export.export(layer, (x,)), tmp_path / "layer.pt2")
        if hasattr(torch.jit, "script"):
            torch.jit.script(layer).save(str(tmp_path / "layer.jit"))
    subprocess.run([sys.executable, "-c", LOAD], cwd=tmp_path, check=True)


STORED = Path(__file__).parents[1] / "stored" / "0.1.0"


def test_a_pickle_of_0_1_0_still_runs(monkeypatch):
    monkeypatch.setenv("HALOKERN_STRICT", "1")
    model, functions, x, expected = torch.load(STORED / "model.pt", weights_only=False)
    torch.testing.assert_close(model(x), expected)
    assert functions == [H.binary_cross_entropy, H.gelu, H.interpolate, H.relu_]


def test_a_pickle_of_0_2_0_still_runs():
    stored = torch.load(STORED.with_name("0.2.0") / "models.pt", weights_only=False)
    models, losses, functions, x, labels, outputs, values, report = stored
    torch.testing.assert_close([model(x) for model in models], outputs)
    torch.testing.assert_close([loss(x, labels) for loss in losses], values)
    assert {f.__name__ for f in functions if f is getattr(H, f.__name__, None)} <= {*H.__all__}
    assert len(functions) == 36 and report["interpolate"].ran == 3


def test_a_plain_argmax_is_exported_as_one_resize():
    class Labels(nn.Module):
        def forward(self, x):
            return H.interpolate_argmax(x, (12, 20), "bilinear")

    x = torch.randn(1, 4, 3, 5)
    x[:, 0] = -torch.inf
    graph = torch.onnx.export(Labels().eval(), (x,), verbose=False).model.graph
    assert [node.op_type for node in graph] == ["Clip", "Resize", "ArgMax"]
    assert torch.equal(from_onnx(Labels().eval(), x, dynamo=True)(x), Labels()(x))


def test_a_trace_of_0_1_0_still_runs_and_now_has_a_gradient(jit):
    traced = jit.load(STORED / "traced.jit")  # of silu(v) + v, without a gradient
    x = torch.zeros(1, requires_grad=True)
    assert torch.autograd.grad(traced(x), x)[0] == 1.5


def test_the_operators_that_a_graph_of_0_1_0_names_still_run():
    x, t, ops = torch.rand(1, 2, 3, 4), torch.rand(1, 2, 3, 4), torch.ops.halokern
    resized = ops.resample(x, [5, 6], [], 4, False, False, False)
    assert torch.equal(resized, H.interpolate(x, (5, 6), mode="bilinear"))
    loss = ops.bce(x, t, None, None, True, 1, False)
    assert torch.equal(loss, H.binary_cross_entropy_with_logits(x, t))


def test_a_new_pickle_names_no_private_module():
    functions = [getattr(H, name) for name in H.__all__]
    classes = [getattr(halokern.nn, name) for name in halokern.nn.__all__]
    stored = [*functions, *classes, halokern.patch, halokern.arrays.relu, halokern.report()]
    assert b"halokern._" not in pickle.dumps(stored)
    assert pickle.loads(pickle.dumps(stored)) == stored


def compiled_operators(function, *inputs):
    found = set()

    def collect(graph, _):
        found.update(operators_of(graph))
        return graph.forward

    backend = aot_autograd(fw_compiler=make_boxed_compiler(collect))
    compiled = torch.compile(function, backend=backend, fullgraph=True)

    def run():
        found.clear()
        torch.testing.assert_close(compiled(*inputs), function(*inputs))
        return {name.split(".")[-2] for name in found if "halokern" in name}

    return run


def test_compile_runs_our_interpolate_exactly_while_it_is_switched(device, monkeypatch):
    monkeypatch.setenv("HALOKERN_STRICT", "1")
    torch.compiler.reset()
    model = nn.Sequential(nn.SiLU(), nn.Upsample(scale_factor=1.5, mode="bilinear"))
    run = compiled_operators(model, torch.rand(1, 2, 6, 6, device=device, requires_grad=True))
    assert run() == set()
    with halokern.patch("auto"):
        assert run() == {"interpolate"}
    with halokern.patch("all"):
        assert run() == {"interpolate", "silu"}
    with torch.profiler.profile() as profile:
        run()
    assert not [event for event in profile.events() if "halokern" in event.name]
    halokern.convert(model, "auto")
    assert run() == {"interpolate"}
    assert any("compiler" in reason for reason in halokern.report()["silu"].left)


def test_the_compilers_cache_on_disk_tells_patched_from_stock(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))

    def runs_ours():
        torch.compiler.reset()
        compiled = torch.compile(lambda x: F.interpolate(x, 5))
        compiled(x := torch.rand(1, 1, 3))
        with torch.profiler.profile() as profile:
            compiled(x)
        return any("halokern" in event.name for event in profile.events())

    with halokern.patch("auto"):
        assert runs_ours()
    assert not runs_ours()
