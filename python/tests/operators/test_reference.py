"""Holds the C++ tests' interpolation reference against PyTorch, in float64."""

import ctypes
import random
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import halokern
from halokern._arguments.resizes import MODES

LIBRARY = Path(halokern.__file__).with_name("libhalokern_reference.so")
pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="the reference is not in a wheel")


def reference(source, shapes, factors, mode, align_corners, antialias, backward):
    target = torch.empty(shapes[0 if backward else 1], dtype=torch.float64)
    sizes = [*shapes[0], *shapes[1]]
    ctypes.CDLL(LIBRARY).reference_interpolate(
        ctypes.c_void_p(source.data_ptr()),
        ctypes.c_int64(source.numel()),
        ctypes.c_void_p(target.data_ptr()),
        (ctypes.c_int64 * len(sizes))(*sizes),
        source.dim(),
        (ctypes.c_double * len(factors))(*factors),
        len(factors),
        MODES.index(mode),
        bool(align_corners),
        antialias,
        backward,
    )
    return target


def along_each_axis(x, sizes, factors, mode, **options):
    """PyTorch has cubic and antialias for two axes only, so this resizes one axis at a time."""
    for axis in range(2, x.dim()):
        rows = x.movedim(axis, -1)
        images = rows.reshape(1, -1, 1, rows.size(-1))
        how = (
            {"scale_factor": (1, factors[axis - 2])} if factors else {"size": (1, sizes[axis - 2])}
        )
        x = (
            F.interpolate(images, mode=mode, **how, **options)
            .reshape(*rows.shape[:-1], -1)
            .movedim(-1, axis)
        )
    return x


def draw_sizes(generator, axes):
    """Leaves out where halokern departs on purpose: PyTorch's shortcuts at equal and doubled
    lengths with a factor, and its antialias at one output."""
    while True:
        inputs = [generator.choice([1, 2, 3, 5, 8, 13, 20, 31]) for _ in range(axes)]
        factors = [generator.choice([0.31, 0.5, 0.77, 1.5, 2.0, 2.6, 3.3]) for _ in range(axes)]
        outputs = [int(n * factor) for n, factor in zip(inputs, factors, strict=True)]
        if generator.random() < 0.5:
            factors, outputs = [], [generator.randint(2, 40) for _ in range(axes)]
        shortcut = any(
            o in (i, 2 * i) and o != i * f
            for i, o, f in zip(inputs, outputs, factors, strict=False)
        )
        if min(outputs) > 1 and not shortcut:
            return inputs, outputs, factors


@pytest.mark.parametrize("axes", [1, 2, 3])
@pytest.mark.parametrize(
    ("mode", "align_corners", "antialias"),
    [(mode, None, False) for mode in ("nearest", "nearest-exact", "area")]
    + [
        (mode, corners, antialias)
        for mode in ("linear", "cubic")
        for corners in (False, True)
        for antialias in (False, True)
    ]
    + [("lanczos", False, True)],
)
def test_the_reference_is_pytorchs_interpolate(axes, mode, align_corners, antialias):
    if mode == "lanczos" and "lanczos" not in F.interpolate.__doc__:
        pytest.skip("this PyTorch has no lanczos")
    generator = random.Random(axes)
    options = {"align_corners": align_corners, "antialias": antialias}
    for _ in range(40):
        inputs, outputs, factors = draw_sizes(generator, axes)
        # Nearest is defined by PyTorch's float32 kernel; small whole numbers are exact there.
        dtype = torch.float32 if mode.startswith("nearest") else torch.float64
        x = torch.randint(-99, 99, (2, 1, *inputs)).to(dtype).requires_grad_()
        if mode == "cubic" or antialias:
            y = along_each_axis(
                x, outputs, factors, mode if mode == "lanczos" else f"bi{mode}", **options
            )
        else:
            name = ["linear", "bilinear", "trilinear"][axes - 1] if mode == "linear" else mode
            y = F.interpolate(x, None if factors else outputs, factors or None, name, **options)
        g = torch.randint_like(y, -99, 99).contiguous()
        (dx,) = torch.autograd.grad(y, x, g)

        arguments = (x.shape, y.shape), factors, mode, align_corners, antialias
        torch.testing.assert_close(
            reference(x.detach().double(), *arguments, False),
            y.detach().double(),
            rtol=0,
            atol=1e-9,
        )
        torch.testing.assert_close(
            reference(g.double(), *arguments, True), dx.double(), rtol=0, atol=1e-9
        )
