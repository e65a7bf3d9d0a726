"""Sampling from Python. tests/operators/sampling_test.cpp holds the kernels to a reference."""

import itertools
import math
import re
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import pytest
import scipy.ndimage
import skimage.data
import torch
import torch.nn.functional as F
import torchvision.transforms.v2.functional as TF
from conftest import handed_over, import_monai

import halokern
import halokern.arrays as A
import halokern.functional as H

PAGE = (Path(__file__).parents[3] / "docs/sampling.md").read_text()
MODES, PADDINGS = ("bilinear", "nearest", "bicubic"), ("zeros", "border", "reflection")
every_option = pytest.mark.parametrize(
    ("mode", "padding", "aligned"), [*itertools.product(MODES, PADDINGS, (False, True))]
)


def drawn(device, axes=2, dtype=torch.float64, channels=3):
    x = torch.randn(2, channels, *(4, 5, 7)[-axes:], dtype=dtype, device=device)
    grid = 3 * torch.rand(2, *(2, 6, 5)[-axes:], axes, dtype=dtype, device=device) - 1.5
    return x.requires_grad_(), grid.requires_grad_()


def with_gradients(function, *inputs):
    y = function(*inputs)
    if not y.requires_grad:
        return y
    g = torch.arange(y.numel(), device=y.device).cos().view(y.shape).to(y.dtype)
    return y, *torch.autograd.grad(y, inputs, g)


@every_option
@pytest.mark.parametrize("axes", [2, 3])
def test_both_are_pytorchs(mode, padding, aligned, axes, device):
    if mode == "bicubic" and axes == 3:
        mode = "bilinear"
    options = {"mode": mode, "padding_mode": padding, "align_corners": aligned}
    x, grid = drawn(device, axes)
    ours, theirs = (with_gradients(partial(m.grid_sample, **options), x, grid) for m in (H, F))
    torch.testing.assert_close(ours, theirs)

    theta = torch.randn(2, axes, axes + 1).to(x).requires_grad_()
    size = (3, 4, 9)[-axes:]

    def composed(x, theta):
        return F.grid_sample(x, F.affine_grid(theta, [2, 3, *size], aligned), **options)

    torch.testing.assert_close(
        with_gradients(partial(H.warp_affine, size=size, **options), x, theta),
        with_gradients(composed, x, theta),
    )


@pytest.mark.usefixtures("lenient")
@every_option
@pytest.mark.parametrize("coordinates", ["pixels", "offsets"])
def test_pytorchs_operators_give_the_same_where_it_has_no_namesake(
    mode, padding, aligned, coordinates, device
):
    function = partial(
        H.grid_sample,
        mode=mode,
        padding_mode=padding,
        align_corners=aligned,
        coordinates=coordinates,
    )
    for axes in (2, 3):
        x, grid = drawn(device, axes)
        grid = 6 * grid.detach()
        grid.view(-1)[:3] = grid.new_tensor([math.nan, math.inf, -math.inf])
        inputs = x, grid.requires_grad_()
        torch.testing.assert_close(
            with_gradients(partial(handed_over, function), *inputs),
            with_gradients(function, *inputs),
        )


@pytest.mark.usefixtures("lenient")
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize("axes", [2, 3])
def test_labels_are_the_argmax_of_a_call_for_each(padding, axes, device):
    x, grid = drawn(device, axes, torch.float32)
    labels, grid = torch.randint_like(x, 5).long(), (grid.detach() * 8).round() / 8
    shares = [
        F.grid_sample((labels == k).float() - outside, grid, "bilinear", padding, False) + outside
        for k, outside in enumerate([1, 0, 0, 0, 0])
    ]
    expected = torch.stack(shares).argmax(0)
    for dtype in (torch.uint8, torch.int16, torch.int64):
        call = partial(H.grid_sample, labels.to(dtype), grid, "labels", padding)
        for found in (call(), handed_over(call)):
            assert torch.equal(found, expected.to(dtype))
    assert not H.grid_sample(labels, grid.requires_grad_(), "labels").requires_grad


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_float32_grid_addresses_every_pixel_of_a_16_bit_picture(dtype, device):
    x = torch.randn(1, 1, 2, 5000, device=device).to(dtype).requires_grad_()
    grid = F.affine_grid(torch.eye(2, 3, device=device)[None], x.shape, False).requires_grad_()
    assert torch.equal(H.grid_sample(x, grid, "nearest"), x)
    assert torch.equal(H.warp_affine(x, torch.eye(2, 3).to(x), x.shape, "nearest"), x)
    types = [each.dtype for each in with_gradients(H.grid_sample, x, grid)]
    assert types == [dtype, dtype, torch.float32]


@pytest.mark.usefixtures("lenient")
@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
def test_first_second_and_forward_derivatives(mode, device):
    x, grid = drawn(device, channels=1)
    theta = torch.randn(2, 2, 3).to(x).requires_grad_()
    for function, inputs in [
        (partial(H.grid_sample, mode=mode, padding_mode="reflection"), (x, grid)),
        (partial(H.warp_affine, size=3, mode=mode), (x, theta)),
    ]:
        assert torch.autograd.gradcheck(function, inputs, check_forward_ad=True, fast_mode=True)
        assert torch.autograd.gradgradcheck(function, inputs, fast_mode=True, nondet_tol=1e-9)


def test_one_compiled_graph_serves_changing_sizes(device):
    def function(x, grid, theta):
        turned = H.warp_affine(x, theta, grid.shape[1:3], "bicubic")
        return turned + H.grid_sample(x, grid, coordinates="offsets")

    compiled = torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=True)
    for side in (5, 9):
        shapes = (2, 3, side, 7), (2, 6, side + 3, 2), (2, 2, 3)
        inputs = [torch.randn(shape, device=device, requires_grad=True) for shape in shapes]
        torch.testing.assert_close(
            with_gradients(compiled, *inputs), with_gradients(function, *inputs)
        )
    assert halokern.report()["grid_sample"].ran == 3


@pytest.mark.usefixtures("lenient")
def test_an_exported_warp_has_pytorchs_operator():
    class Warp(torch.nn.Module):
        def forward(self, x, theta):
            return H.warp_affine(x, theta, (4, 6), padding_mode="border")

    inputs = torch.randn(2, 3, 5, 5), torch.randn(2, 2, 3)
    exported = torch.export.export(Warp(), inputs).module()
    assert "aten.grid_sampler" in exported.code
    torch.testing.assert_close(exported(*inputs), Warp()(*inputs))


def test_a_result_keeps_its_channels_last_unless_it_is_switched(device):
    x, grid = drawn(device, dtype=torch.float32, channels=24)
    x = x.contiguous(memory_format=torch.channels_last)
    assert H.grid_sample(x, grid).stride(1) == 1
    for keep_format in (False, True):
        with halokern.patch("all", keep_format=keep_format):
            y = F.grid_sample(x, grid, align_corners=False)
        assert (y.stride(1) == 1) == keep_format
        torch.testing.assert_close(y, F.grid_sample(x, grid, align_corners=False))


def test_patch_reaches_torchvisions_rotation_and_keeps_a_subclass(device):
    x, grid = (each.detach() for each in drawn(device, dtype=torch.float32))
    rotate = partial(TF.rotate, x, 20.0, TF.InterpolationMode.BILINEAR)
    dressed = import_monai().data.MetaTensor(x, meta={"patient": 7})
    with halokern.patch(["grid_sample"]):
        rotated, sampled = rotate(), F.grid_sample(dressed, grid, align_corners=False)
    torch.testing.assert_close(rotated, rotate())
    assert sampled.meta["patient"] == 7
    assert halokern.report()["grid_sample"].ran == 2


def test_arguments_as_users_give_them():
    x, grid = (each.detach() for each in drawn("cpu", dtype=torch.float32))
    theta = [[0.9, 0.2, 0], [-0.1, 1, 0.25]]
    warped = H.warp_affine(x, torch.tensor([theta] * 2), (6, 6))
    indices = (grid * 4).long()
    picked = H.grid_sample(x, indices.float(), coordinates="pixels")
    for module, convert in ((H, torch.as_tensor), (A, np.asarray)):
        for matrix, size in [
            (theta, 6),
            (np.array(theta), (2, 3, 6, 6)),
            ([theta] * 2, np.array([6, 6])),
        ]:
            assert np.array_equal(module.warp_affine(convert(x), matrix, size), warped)
        for given in (indices, indices.double(), indices.half()):
            found = module.grid_sample(convert(x), convert(given), coordinates="pixels")
            assert np.array_equal(found, picked)


@pytest.mark.parametrize("module", [H, A])
@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m, x, g: m.grid_sample(x[0], g), r"\(N, C, H, W\)"),
        (
            lambda m, x, g: m.grid_sample(x, g.movedim(-1, 1)),
            r"grid must have the shape \[2, H, W, 2\]",
        ),
        (lambda m, x, g: m.grid_sample(x, g[:1]), "grid must have the shape"),
        (lambda m, x, g: m.grid_sample(x, g, "area"), "mode must be one of bilinear"),
        (lambda m, x, g: m.grid_sample(x, g, coordinates="flow"), "coordinates must be one of"),
        (lambda m, x, g: m.grid_sample(x, g, "labels"), "labels takes integers"),
        (lambda m, x, g: m.grid_sample(x.byte(), g), "labels or nearest"),
        (lambda m, x, g: m.grid_sample(x[..., :0], g), "no pixels"),
        (
            lambda m, x, g: m.warp_affine(x, torch.eye(3), 4),
            r"theta must have the shape \[2, 2, 3\]",
        ),
        (lambda m, x, g: m.warp_affine(x, torch.eye(2, 3), (4, 4, 4)), "size must have 2 lengths"),
        (lambda m, x, g: m.warp_affine(x, torch.eye(2, 3), 1 << 20), "points in an image"),
    ],
)
def test_errors_name_their_cause(module, call, words):
    x, grid = (each.detach() for each in drawn("cpu", dtype=torch.float32))
    with pytest.raises((ValueError, TypeError, RuntimeError), match=words):
        call(module, x, grid)


def rows_of_the_page():
    """Each pair of a mode and a padding, in OpenCV's, SciPy's and our words."""
    rows = re.findall(r"^\| `((?:INTER|BORDER)_\w+)` \| ?`?(.*?)`? \| `(.*)` \|$", PAGE, re.M)
    read = [(getattr(cv2, a), eval(f"dict({b})"), eval(f"dict({c})")) for a, b, c in rows]
    assert len(read) == 7
    return [*itertools.product(read[:3], read[3:])]


@pytest.mark.parametrize(("mode", "padding"), rows_of_the_page())
def test_the_rows_for_opencv_and_scipy(mode, padding):
    src = skimage.data.chelsea()[100:140, 150:200].astype(np.float32)
    x, options = src.transpose(2, 0, 1)[None], mode[2] | padding[2]
    # Odd multiples of 1/32 are no ties, and OpenCV does not round them.
    map_x, map_y = (2 * np.random.default_rng(0).integers(-400, 1200, (2, 30, 31)) + 1).astype(
        "f"
    ) / 32
    M = np.array([[1, 0.5, -9 + 1 / 32], [0, 0.5, 7 + 3 / 32]])
    scope = {"np": np, "grid_sample": partial(A.grid_sample, **options)}
    scope |= {"x": x, "map_x": map_x, "map_y": map_y, "indices": (map_y, map_x), "M": M}
    scope |= {"warp_affine": partial(A.warp_affine, **options), "h": 33, "w": 70}
    exec(re.search(r"^def theta_of.*?(?=```)", PAGE, re.M | re.S)[0], scope)
    scope["theta_of"] = partial(scope["theta_of"], align_corners=options.get("align_corners"))

    def check(name, expected):
        found = eval(re.search(rf"^\| `{name}\(.*?` \| `(.*)` \|$", PAGE, re.M)[1], scope)
        np.testing.assert_allclose(found[0].transpose(1, 2, 0), expected, atol=5e-3)

    check("cv2.remap", cv2.remap(src, map_x, map_y, mode[0], borderMode=padding[0]))
    check("cv2.warpAffine", cv2.warpAffine(src, M, (70, 33), flags=mode[0], borderMode=padding[0]))
    if mode[1]:
        planes = (
            scipy.ndimage.map_coordinates(p, (map_y, map_x), **mode[1], **padding[1]) for p in x[0]
        )
        check("scipy.ndimage.map_coordinates", np.stack([*planes], -1))
