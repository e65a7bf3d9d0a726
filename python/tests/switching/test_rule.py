"""What our kernels cannot serve goes to PyTorch, is counted, and is an error in strict mode."""

import pytest
import torch
import torch.nn.functional as F
from conftest import handed_over
from torch.testing._internal.two_tensor import TwoTensor

import halokern
import halokern.functional as H
from halokern._torch.ops.kernels import is_plain


def values(device="cpu"):
    return torch.tensor([[-1.0, 2.0], [0.0, -3.0]], device=device)


# Each makes a tensor that only PyTorch can take, has words of the reason, and makes it dense.
FOREIGN = {
    "integer": (lambda x: x.long(), "int64", lambda y: y),
    "quantised": (
        lambda x: torch.quantize_per_tensor(x, 0.5, 8, torch.quint8),
        "quint8",
        lambda y: y.dequantize(),
    ),
    "sparse": (lambda x: x.to_sparse(), "sparse_coo", lambda y: y.to_dense()),
    "nested": (
        lambda x: torch.nested.nested_tensor([x[0], x[1, :1]]),
        "nested",
        lambda y: y.to_padded_tensor(0),
    ),
    "jagged": (
        lambda x: torch.nested.nested_tensor([x, x[:1]], layout=torch.jagged),
        "NestedTensor",
        lambda y: y.values(),
    ),
    "subclass": (lambda x: TwoTensor(x, x), "TwoTensor", lambda y: y.a),
    "meta": (lambda x: x.to("meta"), "meta", lambda y: torch.tensor(y.shape)),
    "17 axes": (lambda x: x.reshape(2, 2, *[1] * 15), "16", lambda y: y),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FOREIGN)
@pytest.mark.parametrize("route", ["functional", "nn", "convert", "patch"])
def test_pytorch_serves_what_we_cannot(kind, route, device, monkeypatch):
    make, words, dense = FOREIGN[kind]
    x = make(values(device))
    expected = F.relu(x)

    def relu():
        if route == "patch":
            with halokern.patch("all"):
                return F.relu(x)
        modules = {"nn": halokern.nn.ReLU(), "convert": halokern.convert(torch.nn.ReLU(), "all")}
        return modules.get(route, H.relu)(x)

    with pytest.raises(RuntimeError, match=words):
        relu()
    monkeypatch.setenv("HALOKERN_STRICT", "0")
    actual = relu()
    assert type(actual) is type(expected) and torch.equal(dense(actual), dense(expected))
    calls = halokern.report()["relu"]
    ((reason, count),) = calls.handed_over.items()
    assert (calls.ran, count) == (0, 1) and words in reason


def test_the_report_counts_each_call_once_and_prints_as_a_table(lenient):
    with halokern.patch("all"):
        F.relu(values(), inplace=True)
        F.relu_(values())
        F.relu(values().long(), inplace=True)
    with halokern.patch("auto"):
        F.gelu(values())
    assert repr(halokern.report(reset=True)).splitlines() == [
        "operator      ran  handed over     left",
        "relu            2            1        0",
        "  1 handed over: the kernel takes other types, got int64",
        "gelu            0            0        1",
        "  1 left: PyTorch's is as fast",
    ]
    assert halokern.report() == {} and halokern.report()["relu"].ran == 0


def test_input_that_is_bad_for_pytorch_too_stays_an_error(lenient):
    x = torch.rand(1, 1, 4, 4)
    with pytest.raises(RuntimeError, match="got int64"):
        H.gelu(x.long())
    with pytest.raises(RuntimeError, match="at least 1"):
        H.interpolate(x, -1, mode="cubic")
    with halokern.patch("all"), pytest.raises(ValueError, match="only one of size or scale_factor"):
        F.interpolate(x, 2, 2.0)
    assert halokern.report() == {}


def test_options_and_weights_that_only_pytorch_takes(lenient, device):
    x, t, nan = torch.rand(2, 3, device=device), torch.rand(2, 3, device=device), float("nan")
    losses = (m.binary_cross_entropy_with_logits(x, t, torch.tensor(2.0)) for m in (H, F))
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(H.hardtanh(x, nan), F.hardtanh(x, nan), equal_nan=True)


def test_lazily_negated_views_and_tensor_options_are_served(device):
    x = torch.randn(5, dtype=torch.cfloat, device=device).conj().imag
    assert x.is_neg() and torch.equal(H.relu(x), F.relu(x))
    assert torch.equal(H.leaky_relu(x, torch.tensor(0.5)), F.leaky_relu(x, 0.5))
    with torch.device(device):
        assert H.interpolate(torch.ones(1, 1, 2), torch.tensor(5)).size(2) == 5


def test_common_calls_skip_the_dispatcher(device):
    """A new PyTorch that closed the shortcut would otherwise only be slower."""
    x = values(device)
    assert is_plain(x) and is_plain(torch.nn.Parameter(x))
    with torch.inference_mode(), torch.autocast(device):
        assert is_plain(values(device))
    assert not any(map(is_plain, [x.long(), x.to_sparse(), x.to("meta"), None]))


@pytest.mark.parametrize("strict", ["0", "1"])
def test_running_out_of_memory_is_pytorchs_error(strict, device, monkeypatch):
    monkeypatch.setenv("HALOKERN_STRICT", strict)
    x = torch.ones((), device=device).expand(1 << 22, 1 << 22, 2)
    with pytest.raises(RuntimeError) as expected:
        torch.empty_like(x)
    for call in (H.silu, lambda x: H.interpolate(x, 2)):
        with pytest.raises(RuntimeError, match="(?i)tried to allocate") as actual:
            call(x)
        assert actual.type is expected.type
    assert device == "cpu" or expected.type is torch.OutOfMemoryError


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_a_wide_weight_is_not_narrowed(half, device):
    x, t = (torch.tensor([value], device=device, dtype=half) for value in (5, 1))
    heavy = torch.tensor([1e5], device=device)
    with torch.autocast(device, half):
        for name in ("weight", "pos_weight"):
            loss = H.binary_cross_entropy_with_logits(x, t, **{name: heavy})
            assert loss.dtype == torch.float32 and loss.item() == pytest.approx(671.535, rel=1e-5)
    loss = H.binary_cross_entropy_with_logits(x, t, pos_weight=heavy)
    assert loss.dtype == half and loss.item() == pytest.approx(671.535, rel=4e-3)


@pytest.mark.parametrize("rank", [3, 4, 5])
@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16, torch.uint8, torch.int64])
def test_our_own_modes_and_types_are_the_same_when_handed_over(rank, dtype, lenient, device):
    x = (255 * torch.rand([2, 3, 7, 5, 6][:rank], device=device)).to(dtype)
    modes = [{"mode": mode} for mode in ("nearest", "nearest-exact")]
    if dtype != torch.int64:
        modes += [{"mode": "area"}, {"mode": "lanczos", "antialias": True}] + [
            {"mode": mode, "align_corners": corners, "antialias": antialias}
            for mode in ("linear", "cubic")
            for corners in (False, True)
            for antialias in (False, True)
        ]
    sizes = [{"size": [3, 11, 2][: rank - 2]}, {"scale_factor": 0.45}, {"scale_factor": 1.1}]
    for options in (mode | size for mode in modes for size in sizes):
        if dtype == torch.uint8 and rank == 4 and options["mode"] in ("cubic", "lanczos"):
            continue  # PyTorch has these, and clamps between its passes
        actual = handed_over(H.interpolate, x, **options)
        tolerance = {torch.bfloat16: 2, torch.uint8: 1}.get(dtype, 1e-9)
        assert actual.dtype == dtype
        assert (actual.double() - H.interpolate(x, **options)).abs().max() <= tolerance, options
