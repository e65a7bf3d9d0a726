"""Windows, modes by axis, and the table for people who port in docs/interpolate.md."""

import random
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
import scipy.ndimage
import torch
import torch.nn.functional as F
import torchvision.transforms.v2.functional as TF
from PIL import Image

import halokern
import halokern.arrays as A
import halokern.functional as H
from halokern._torch.portable import interpolate as portable

PILLOWS = {"linear": Image.BILINEAR, "cubic": Image.BICUBIC, "lanczos": Image.LANCZOS}


def draw_window(r, lengths):
    """In 64ths, since Pillow takes its box as float32."""
    ends = (sorted(r.sample(range(64 * length + 1), 2)) for length in lengths)
    return [(start / 64, stop / 64) for start, stop in ends]


@pytest.mark.parametrize("mode", [*PILLOWS, "nearest-exact"])
def test_windows_agree_with_pillows_box(mode, device):
    r = random.Random(1)
    for _ in range(60):
        x = torch.rand(r.randint(1, 90), r.randint(1, 90))
        h, w = (r.choice([length, r.randint(1, 70)]) for length in x.shape)
        (top, bottom), (left, right) = window = draw_window(r, x.shape)
        if mode not in PILLOWS:
            h, w = 2 ** r.randint(0, 6), 2 ** r.randint(0, 6)  # Pillow's steps then add up exactly
        picture = Image.fromarray(x.numpy())
        expected = picture.resize(
            (w, h), PILLOWS.get(mode, Image.NEAREST), (left, top, right, bottom)
        )
        how = {"mode": mode, "antialias": mode in PILLOWS, "window": window}
        actual = H.interpolate(x[None, None].to(device), (h, w), **how)
        np.testing.assert_allclose(actual[0, 0].cpu(), expected, atol=2e-6, rtol=0)
        assert torch.equal(A.interpolate(x[None, None].to(device), (h, w), **how), actual)


def along_one_axis(x, axis, **how):
    rows = x.movedim(axis, -1)
    return (
        H.interpolate(rows.flatten(1, -2), **how).unflatten(1, rows.shape[1:-1]).movedim(-1, axis)
    )


def test_modes_by_axis_are_one_axis_at_a_time(device):
    r = random.Random(2)
    for _ in range(80):
        axes = r.randint(1, 3)
        x = torch.rand(2, r.choice([1, 3, 16]), *(r.randint(1, 9) for _ in range(axes)))
        x = x.to(device, torch.float64).requires_grad_()
        size = [r.randint(1, 14) for _ in range(axes)]
        window = r.choice([None, draw_window(r, x.shape[2:])])
        flags = r.choice([{}, {"antialias": True}, {} if window else {"align_corners": True}])
        weighted = ["linear", "cubic"] + ["lanczos"] * ("antialias" in flags)
        choices = ["nearest", "nearest-exact", *weighted] + ["area"] * (window is None)
        modes = [r.choice(choices) for _ in range(axes)]
        if flags:
            modes[r.randrange(axes)] = r.choice(weighted)

        expected = x
        for axis, mode in enumerate(modes):
            own = {"size": size[axis], "mode": mode, "window": window and [window[axis]]}
            expected = along_one_axis(
                expected, axis + 2, **own, **(flags if mode in weighted else {})
            )
        g = torch.rand_like(expected)
        gradient = torch.autograd.grad(expected, x, g)
        for interpolate in (H.interpolate, portable.interpolate):
            actual = interpolate(x, size, mode=modes, window=window, **flags)
            torch.testing.assert_close(actual, expected, msg=str((x.shape, size, modes, flags)))
            torch.testing.assert_close(torch.autograd.grad(actual, x, g), gradient)
        actual = A.interpolate(x.detach(), size, mode=tuple(modes), window=window, **flags)
        torch.testing.assert_close(actual, expected)


def test_modes_by_axis_take_factors_and_modules(device):
    x, modes = torch.rand(1, 2, 3, 4, 5, device=device), ("nearest-exact", "linear", "linear")
    expected = H.interpolate(x, (6, 8, 10), mode=modes)
    assert torch.equal(halokern.nn.Upsample(scale_factor=2, mode=modes)(x), expected)
    assert torch.equal(H.interpolate_like(x, expected, modes), expected)


def test_nearest_windows_keep_the_bits_of_any_type(device):
    x = torch.arange(2**60, 2**60 + 10, device=device).view(1, 1, 10)
    actual = H.interpolate(x, 4, mode="nearest", window=[(2.5, 8.5)])
    assert (actual - 2**60).flatten().tolist() == [2, 4, 5, 7]


def step(x):
    y = H.interpolate(x, (7, 9), mode=("nearest", "cubic"), window=((0.5, 4), (1, 5.5)))
    return H.onnx_resize(x.sin(), scales=[1.5, 0.7], axes=[2, 3], mode="linear").mean() + y


def test_second_derivatives(device):
    x = torch.rand(1, 2, 5, 6, dtype=torch.float64, device=device, requires_grad=True)
    assert torch.autograd.gradgradcheck(step, x, fast_mode=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_the_compiler_runs_our_kernels(device, dynamic):
    compiled = torch.compile(step, fullgraph=True, dynamic=dynamic)
    for shape in ((2, 3, 5, 6), (2, 3, 8, 11)):
        x = torch.rand(shape, device=device, requires_grad=True)
        results = [f(x) for f in (compiled, step)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sum(), x) for y in results))


@pytest.mark.parametrize("interpolate", [H.interpolate, A.interpolate, portable.interpolate])
@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"window": (0, 4)}, r"window must have a \(start, stop\) for each of the 2"),
        ({"window": [(0, 4)]}, r"window must have a \(start, stop\) for each of the 2"),
        ({"window": [(0, 4), (3, 3)]}, "0 <= start < stop <= 6 on spatial axis 1"),
        ({"window": [(0, 4.5), (0, 6)]}, "0 <= start < stop <= 4 on spatial axis 0"),
        ({"window": [(0, 4), (0, 6)], "size": None, "scale_factor": 2}, "window needs a size"),
        ({"window": [(0, 4), (0, 6)], "mode": "area"}, "neither align_corners nor area"),
        ({"mode": ("linear",)}, "mode must have one value for each of the 2"),
        ({"mode": ("linear", "spline")}, "has the modes"),
        ({"mode": ("linear", "lanczos")}, "lanczos needs antialias"),
        ({"mode": ("nearest", "area"), "antialias": True}, "neither align_corners nor antialias"),
    ],
)
def test_bad_arguments_are_named(interpolate, call, words, lenient):
    with pytest.raises((ValueError, RuntimeError), match=words):
        interpolate(torch.rand(1, 1, 4, 6), **{"size": 5} | call)


DOCS = Path(__file__).parents[3] / "docs/interpolate.md"
PORTS = re.findall(r"^\| (\w+) \| `(.+?)` \| `(.+?)` \|(.*)\|$", DOCS.read_text(), re.MULTILINE)


def test_the_table_has_every_library():
    libraries = {"PyTorch", "TensorFlow", "ONNX", "OpenCV", "Pillow", "SciPy"}
    assert {row[0] for row in PORTS} == libraries


@pytest.mark.parametrize(("library", "theirs", "ours", "note"), PORTS, ids=[r[1] for r in PORTS])
def test_each_row_for_people_who_port(library, theirs, ours, note):
    if library == "ONNX":
        assert ours.startswith("onnx_resize")  # test_onnx_resize.py has these
        return
    # No position in these lies on the edge between two pixels.
    shapes = [((23, 31), (12, 16)), ((13, 7), (32, 16)), ((17, 41), (32, 8))]
    for (height, width), (h, w) in [((24, 30), (8, 15))] if "whole" in note else shapes:
        x = torch.rand(1, 1, height, width)
        names = {
            "h": h,
            "w": w,
            "H": height,
            "W": width,
            "y0": 0.25,
            "x0": 0.125,
            "y1": 0.875,
            "x1": 0.75,
        }
        names |= {"left": 1.25, "top": 0.5, "right": 6.75, "bottom": 11}
        names |= {"F": F, "TF": TF, "cv2": cv2, "Image": Image, "zoom": scipy.ndimage.zoom}
        given = x if library == "PyTorch" else x[0, 0].numpy()
        if library == "Pillow":
            given = Image.fromarray(given)
        if library == "TensorFlow":
            names["tf"], given = pytest.importorskip("tensorflow"), given[None, :, :, None]
        expected = np.asarray(eval(theirs, names | {"x": given})).reshape(1, 1, h, w)
        actual = eval(
            ours, names | {"x": x, "interpolate": H.interpolate, "onnx_resize": H.onnx_resize}
        )
        np.testing.assert_allclose(actual, expected, atol=3e-3 if "table" in note else 2e-5)
