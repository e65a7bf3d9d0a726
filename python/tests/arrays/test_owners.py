"""Another library's array keeps its owner's rules: its version, its flags and its stream."""

import io

import numpy as np
import pytest
import torch
from conftest import NEEDS_GPU
from torch.fx.experimental.proxy_tensor import make_fx

import halokern.arrays as A
from halokern.pictures import prepare

PICTURE = torch.randint(256, (9, 9, 3), dtype=torch.uint8)
WAIT = 200_000_000  # cycles


class Exporter:
    def __init__(self, array, **options):
        self.array, self.options = array, options

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options | self.options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_autograd_sees_a_write(device):
    weight, saved = torch.ones(3, device=device, requires_grad=True), torch.ones(3, device=device)
    for write in (lambda: A.silu(saved, inplace=True), lambda: A.relu(-saved, out=saved)):
        loss = (weight * saved).sum()
        write()
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            loss.backward()
    with pytest.raises(ValueError, match="gradient"):
        A.relu(weight)


def test_a_lazily_negated_tensor_is_read_rightly_and_never_written(device):
    x = torch.tensor([1j, -2j], device=device).conj().imag
    assert x.is_neg() and A.relu(x).tolist() == [0, 2]
    with pytest.raises(ValueError, match="negated"):
        A.relu(x, inplace=True)


def test_a_masked_array_is_refused():
    for call in (A.relu, lambda x: prepare([x.astype(np.uint8)], 4)):
        with pytest.raises(TypeError, match="masked"):
            call(np.ma.masked_equal(np.eye(3), 0))


def test_only_memory_that_its_owner_calls_writable_is_written():
    x, out = np.float32([-1, 2]), np.ones(2, np.float32)
    for options in ({"copy": True}, {"max_version": None}):
        with pytest.raises(ValueError, match="exports a copy or cannot say"):
            A.relu(x, out=Exporter(out, **options))
    assert out.tolist() == [1, 1]
    assert A.relu(x, out=Exporter(out)).array.tolist() == [0, 2]


def test_a_jax_array_is_never_written(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    x = pytest.importorskip("jax.numpy").array([-1.0, 2.0])
    for how in ({"inplace": True}, {"out": x + 1}):
        with pytest.raises(ValueError, match="read-only"):
            A.relu(x, **how)
    assert x.tolist() == [-1, 2]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("call", [lambda p: prepare([p], 4), lambda p: A.interpolate(p, 4)])
def test_a_tracer_is_refused(call, jit):
    class Model(torch.nn.Module):
        def forward(self, picture):
            return call(picture) + 1

    for trace in (
        make_fx(Model()),
        lambda p: torch.onnx.export(Model(), (p,), io.BytesIO(), dynamo=False),
    ):
        with pytest.raises(RuntimeError, match="a tracer cannot record"):
            trace(PICTURE)


@NEEDS_GPU
def test_a_temporary_lives_until_its_stream_is_done():
    x, side = -torch.ones(1 << 20, device="cuda"), torch.cuda.Stream()
    expected = A.rrelu(x, training=True, seed=1)
    with torch.cuda.stream(side):
        torch.cuda._sleep(WAIT)
    y = A.rrelu(x, training=True, seed=1, stream=side.cuda_stream)
    later = [torch.full_like(x, 5) for _ in range(3)]
    assert not side.query()
    torch.cuda.synchronize()
    assert torch.equal(y, expected) and all((each == 5).all() for each in later)


@NEEDS_GPU
def test_a_jax_input_outlives_the_call(monkeypatch):
    monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    out = torch.zeros(1 << 22, device="cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in (3.0, 4.0):  # the first round compiles
            torch.cuda._sleep(WAIT)
            A.relu(jnp.full(out.shape, value), out=out)
            jnp.full(out.shape, 7.0).block_until_ready()
            assert (out == value).all()


@NEEDS_GPU
def test_a_cupy_out_is_ordered_with_its_own_stream():
    cupy = pytest.importorskip("cupy")
    pictures = [PICTURE.cuda()]
    expected = prepare(pictures, 64).cpu().numpy()
    with cupy.cuda.Stream(non_blocking=True) as side:
        out = cupy.zeros(expected.shape, cupy.uint8)
        for slow in (torch.cuda.current_stream(), torch.cuda.ExternalStream(side.ptr)):
            with torch.cuda.stream(slow):
                torch.cuda._sleep(WAIT)
            out.fill(9)
            assert np.array_equal(prepare(pictures, 64, out=out).get(), expected)


@NEEDS_GPU
def test_prepare_gives_pytorchs_error_when_its_scratch_does_not_fit(monkeypatch):
    def refuse(*_, **__):
        raise torch.OutOfMemoryError("CUDA out of memory")

    pictures, out = [PICTURE.cuda()], torch.empty(1, 3, 4, 4, device="cuda")
    monkeypatch.setattr(torch, "empty", refuse)
    with pytest.raises(torch.OutOfMemoryError):
        prepare(pictures, 4, out=out)
