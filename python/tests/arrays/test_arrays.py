"""halokern.arrays gives the bits of halokern.functional, without PyTorch."""

import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
import skimage.data
import torch
from conftest import ACTIVATIONS, NEEDS_GPU

import halokern
import halokern.arrays as A
import halokern.functional as H

CALLS = [(name, {}) for name in ACTIVATIONS] + [
    ("group_norm", {"num_groups": 1, "activation": "silu"}),
    ("instance_norm", {}),
    ("batch_norm", {"running_mean": None, "running_var": None, "training": True}),
    ("leaky_relu", {"negative_slope": 0.3}),
    ("hardtanh", {"min_val": -0.5, "max_val": 0.25}),
    ("elu", {"alpha": 2.0}),
    ("softplus", {"beta": 2.0, "threshold": 1.0}),
    ("gelu", {"approximate": "tanh"}),
    ("rrelu", {"lower": 0.1, "upper": 0.2}),
    ("interpolate", {"size": 9}),
    ("interpolate", {"size": (4, 11), "mode": "bicubic", "antialias": True}),
    ("interpolate", {"scale_factor": 1.7, "mode": "bilinear", "align_corners": True}),
    ("interpolate", {"scale_factor": (2.3, 0.6), "mode": "linear"}),
    ("interpolate", {"scale_factor": 2.3, "mode": "linear", "recompute_scale_factor": True}),
]


class OnlyDlpack:
    """As a library from before DLPack 1 offers an array."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def python(code):
    return subprocess.check_output(
        [sys.executable, "-W", "error::UserWarning", "-c", code], text=True
    ).strip()


def test_it_has_every_operator():
    assert set(halokern.OPERATORS) <= set(A.__all__)


@pytest.mark.parametrize(("name", "options"), CALLS)
def test_each_gives_the_bits_and_the_layout_of_the_functional_one(name, options, device):
    for layout in (torch.contiguous_format, torch.channels_last):
        x = torch.randn(2, 3, 6, 7, device=device).contiguous(memory_format=layout)
        expected = getattr(H, name)(x, **options)
        for array in (x, x.numpy(), OnlyDlpack(x)) if device == "cpu" else (x,):
            actual = getattr(A, name)(array, **options)
            assert type(actual) is (torch.Tensor if array is x else np.ndarray)
            torch.testing.assert_close(
                torch.as_tensor(actual), expected, rtol=0, atol=0, check_stride=True
            )


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
def test_the_losses(reduction, device):
    x, t, w, p = (torch.rand(shape, device=device) for shape in ((5, 4), (5, 4), (4,), (5, 1)))
    given = [v.numpy() if device == "cpu" else v for v in (x, t, w, p)]
    actual = A.binary_cross_entropy(*given[:3], reduction=reduction)
    assert torch.equal(
        torch.as_tensor(actual), H.binary_cross_entropy(x, t, w, reduction=reduction)
    )
    actual = A.binary_cross_entropy_with_logits(
        *given[:3], reduction=reduction, pos_weight=given[3]
    )
    expected = H.binary_cross_entropy_with_logits(x, t, w, reduction=reduction, pos_weight=p)
    assert torch.equal(torch.as_tensor(actual), expected)


def test_training_rrelu_follows_its_seed():
    x = -np.ones(100, np.float32)
    first, again, other = (A.rrelu(x, training=True, seed=seed) for seed in (1, 1, None))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert -1 / 3 <= first.min() < first.max() <= -1 / 8


def test_a_photograph_is_resized_through_any_view_without_a_copy():
    picture = skimage.data.astronaut()
    picture.flags.writeable = False
    view = picture[::-1, 3:400, ::-1].transpose(2, 0, 1)[None]
    tracemalloc.start()
    small = A.interpolate(view, (40, 30), mode="bicubic", antialias=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < view.size / 8
    assert small[0].transpose(1, 2, 0).flags.c_contiguous
    expected = H.interpolate(
        torch.from_numpy(view.copy()), (40, 30), mode="bicubic", antialias=True
    )
    assert np.abs(small.astype(int) - expected.numpy()).max() <= 1


def test_it_writes_in_place_or_into_out():
    x, out = np.float16([-1, 2]), np.zeros(4, np.float16)
    assert A.relu(x, out=out[::2]).base is out
    assert A.leaky_relu(x, 0.5, inplace=True) is x
    assert (out.tolist(), x.tolist()) == ([0, 0, 2, 0], [-0.5, 2])
    assert A.relu(np.array(-1.0)).shape == ()
    assert A.relu(np.empty((0, 3))).shape == (0, 3)
    assert A.relu(torch.tensor([-1, 1], dtype=torch.bfloat16)).tolist() == [0, 1]


def test_bad_arguments_are_named():
    x = np.ones((1, 1, 4), np.float32)
    packed = np.zeros(4, [("a", "u1"), ("b", "f4")])["b"]
    for call, error, words in [
        (lambda: A.relu([1.0]), TypeError, "NumPy array or support DLPack, got list"),
        (lambda: A.relu(x.astype(">f4")), TypeError, "byte order"),
        (lambda: A.relu(x.astype(np.complex64)), TypeError, "got complex64"),
        (lambda: A.relu(x.astype(np.int32)), TypeError, "int32"),
        (lambda: A.relu(packed), ValueError, "not whole elements"),
        (lambda: A.relu(np.broadcast_to(x, x.shape), inplace=True), ValueError, "read-only"),
        (lambda: A.relu(x, inplace=True, out=x), ValueError, "either"),
        (lambda: A.relu(x, out=x[0]), ValueError, "shape"),
        (lambda: A.relu(x, threads=-1), ValueError, "threads"),
        (lambda: A.relu(OnlyDlpack(torch.ones(1).bfloat16())), TypeError, "give `out`"),
        (lambda: A.interpolate(x, 2**64 + 4), ValueError, "64 bits"),
        (lambda: A.interpolate(x, 0), ValueError, "at least 1"),
        (lambda: A.interpolate(x, 2, mode="bilinear"), ValueError, "2 spatial axes"),
        (lambda: A.binary_cross_entropy(x, x.astype(float)), TypeError, "target"),
        (lambda: A.binary_cross_entropy(x, x, reduction="max"), ValueError, "reduction"),
        (lambda: halokern.load_kernels("selu"), ValueError, "no operator named 'selu'"),
        (lambda: halokern.load_kernels("relu", np.complex64), TypeError, "dtypes must be one of"),
    ]:
        with pytest.raises(error, match=words):
            call()


def test_another_thread_runs_during_a_call():
    x = np.ones((1, 1, 1500, 1500), np.float64)
    out = np.zeros((1, 1, 3001, 3001))
    options = {"mode": "lanczos", "antialias": True, "out": out, "threads": 1}
    worker = threading.Thread(target=A.interpolate, args=(x, 3001), kwargs=options)
    worker.start()
    saw_it_half_done = False
    while worker.is_alive():
        saw_it_half_done |= bool(out[0, 0, 0, 0] and not out[0, 0, -1, -1])
    assert saw_it_half_done


@NEEDS_GPU
def test_cuda_arrays_use_their_librarys_current_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(10**7)
        assert A.relu(torch.full((99,), 3.0, device="cuda")).sum().item() == 297
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        x = cupy.asarray(np.float32([[[1, 3]]]))
        assert A.interpolate(x, 4, mode="linear").get().tolist() == [[[1, 1.5, 2.5, 3]]]


@NEEDS_GPU
def test_kernels_load_ahead_for_each_operator():
    halokern.load_kernels(
        ["silu", "binary_cross_entropy"], [torch.bfloat16, np.float32], torch.device("cuda")
    )
    assert H.silu(torch.zeros(3, device="cuda")).tolist() == [0, 0, 0]


def test_importing_it_never_imports_pytorch():
    code = "import sys, numpy, halokern.arrays as A; A.relu(numpy.ones(1))"
    assert python(f"{code}; print('torch' in sys.modules)") == "False"


@pytest.mark.parametrize(
    "imports",
    [
        "import torch, halokern.functional",
        "import halokern.functional, torch",
        "import halokern.nn, torch",
        "from halokern import patch; import torch, halokern",
    ],
)
def test_the_operators_are_registered_in_any_order_of_imports(imports):
    use = "print(torch.ops.halokern.relu(-torch.ones(1)).item(), halokern.convert.__name__)"
    assert python(f"{imports}; {use}") == "0.0 convert"


@pytest.mark.parametrize(
    "use", ["import halokern.functional", "import halokern.nn", "halokern.patch"]
)
def test_without_pytorch_the_message_says_what_to_install(use):
    code = "import sys; sys.modules['torch'] = None; import halokern.arrays\n"
    assert "halokern[torch]" in python(f"{code}try: {use}\nexcept ImportError as e: print(e)")


LAYOUTS = [
    lambda x: x,
    lambda x: x.contiguous(memory_format=torch.channels_last),
    lambda x: x.contiguous(memory_format=torch.channels_last)[:, ::2],
    lambda x: x.transpose(2, 3),
    lambda x: x[:, :, ::2],
    lambda x: x[:, :1].expand_as(x),
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_result_has_the_layout_that_functional_gives_it(layout):
    x = layout(torch.rand(2, 6, 4, 5))
    for call in (
        lambda f: f.gelu(x),
        lambda f: f.interpolate(x, (7, 9), mode="bilinear"),
        lambda f: f.interpolate_threshold(x, (7, 9)),
        lambda f: f.onnx_resize(x, sizes=[7, 9], axes=[2, 3]),
        lambda f: f.binary_cross_entropy(x, x, reduction="none"),
    ):
        assert call(A).stride() == call(H).stride()
