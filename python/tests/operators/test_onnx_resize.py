"""onnx_resize against the onnx package: its own test cases, and its reference implementation."""

import random

import numpy as np
import onnx
import onnx.backend.test.case.node.resize
import pytest
import torch
from halokern._generated.options import CHOICES
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops import op_resize

import halokern
import halokern.arrays as A
import halokern.functional as H
from halokern._arguments.onnx import ATTRIBUTES
from halokern._torch.portable.onnx_resize import onnx_resize as in_pytorch

CASES = [
    case
    for case in onnx.backend.test.case.node._NodeTestCases
    if case.name.startswith("test_resize")
]


def test_the_package_has_its_39_cases():
    assert len(CASES) == 39


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_each_case_of_the_standard(case, device):
    (node,), ((inputs, (expected,)),) = case.model.graph.node, case.data_sets
    given = dict(zip(filter(None, node.input), inputs, strict=True))
    attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
    tensors = {name: torch.tensor(value, device=device) for name, value in given.items()}
    results = [
        H.onnx_resize(**tensors, **attributes).cpu(),
        A.onnx_resize(**tensors, **attributes).cpu(),
        A.onnx_resize(**given, **attributes),
    ]
    for actual in results:
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5, strict=True)


def reference(x, roi=None, scales=None, sizes=None, **attributes):
    inputs = {"X": x, "roi": roi, "scales": scales, "sizes": sizes}
    given = {name: value for name, value in inputs.items() if value is not None}
    names = [name if name in given else "" for name in inputs]
    node = onnx.helper.make_node("Resize", names, ["Y"], **attributes)
    return ReferenceEvaluator(node, opsets={"": 19}).run(None, given | {"": None})[0]


def draw(r):
    """An input's shape, and the arguments of a call."""
    shape = [r.choice([1, 2, 3, 5, 6, 10, 12, 21]) for _ in range(r.randint(1, 5))]
    shape[: len(shape) - 3] = [min(n, 3) for n in shape[: len(shape) - 3]]
    axes = r.sample(range(len(shape)), r.randint(1, min(3, len(shape))))
    call = {name: r.choice(CHOICES[name][:6]) for name in ATTRIBUTES[1:5]}  # those of opset 19
    call |= {
        "antialias": int(call["mode"] != "nearest" and r.random() < 0.5),
        "exclude_outside": int(r.random() < 0.3),
        "cubic_coeff_a": r.choice([-0.75, -0.5, -0.6]),
        "extrapolation_value": r.choice([0.0, 7.0, -300.0]),
    }
    listed = list(range(len(shape)))
    if r.random() < 0.6:
        listed, call["axes"] = axes, [r.choice([axis, axis - len(shape)]) for axis in axes]
    else:
        call["keep_aspect_ratio_policy"] = "stretch"  # another would resize every axis

    def each(kept, drawn):
        return [drawn() if axis in axes else kept(axis) for axis in listed]

    if r.random() < 0.5:
        sizes = each(shape.__getitem__, lambda: r.randint(1, 24))
        call["sizes"] = np.array(sizes)
    else:
        scales = each(lambda _: 1, lambda: r.choice([0.5, 0.6, 1.01, 1.5, 2, 3, r.uniform(0.1, 3)]))
        call["scales"] = np.array(scales, np.float32)
    if call["coordinate_transformation_mode"] == "tf_crop_and_resize":
        ends = [each(lambda _, end=end: end, lambda: r.randint(-2, 12) / 10) for end in (0, 1)]
        call["roi"] = np.array(ends[0] + ends[1], r.choice([np.float32, np.float64]))
    return shape, call


@pytest.fixture
def slips(monkeypatch):
    """Fills as the reference meets a position whose fraction is lost when it adds its padding."""
    found, original = [], op_resize._compute_x_ori

    def watched(*arguments):
        positions, outside = original(*arguments)
        found.extend(x for x in positions if 0 < x - np.floor(x) < 1e-13)
        return positions, outside

    monkeypatch.setattr(op_resize, "_compute_x_ori", watched)
    return found


@pytest.mark.parametrize("seed", range(4))
def test_random_attributes_agree_with_the_reference(seed, device, slips):
    r, excused = random.Random(seed), 0
    for _ in range(250):
        shape, call = draw(r)
        types = [np.float64, np.float32, np.float16, np.uint8]
        dtype = r.choice(types + [np.int32, np.int8] * (call["mode"] == "nearest"))
        x = (100 * torch.rand(shape, dtype=torch.float64)).numpy().astype(dtype)
        slips.clear()
        expected = reference(x, **call)
        if expected.size > 200_000:
            continue
        tensor = torch.tensor(x, device=device)
        order = r.sample(range(x.ndim), x.ndim)
        if r.random() < 0.3:
            tensor = tensor.permute(order).contiguous().permute(*np.argsort(order))
        actual, theirs = H.onnx_resize(tensor, **call), in_pytorch(tensor, **call)
        assert actual.shape == expected.shape, call
        bounds = {np.float64: 1e-9, np.float32: 1e-3, np.float16: 0.13, np.uint8: 1}
        bound = 0 if call["mode"] == "nearest" else bounds[dtype]
        torch.testing.assert_close(actual, theirs, rtol=0, atol=bound, msg=str((shape, call)))
        # The reference works out a cubic's 4a, 5a and 8a in float32.
        bound = max(bound, 1e-3 * (call["mode"] == "cubic"))
        if not np.allclose(actual.cpu().double(), expected, rtol=0, atol=bound):
            assert slips, (shape, dtype, call)
            excused += 1
    assert excused <= 3


def test_the_gradient_is_the_transpose_and_has_derivatives_itself(device):
    r = random.Random(5)
    for _ in range(40):
        shape, call = draw(r)
        x = torch.rand([min(n, 3) for n in shape], dtype=torch.float64, device=device)
        if "sizes" in call:
            call["sizes"] = np.array([min(n, 3) if n in shape else 4 for n in call["sizes"]])
        try:
            if H.onnx_resize(x, **call).numel() == 0:
                continue
        except ValueError:  # the smaller sizes resize a fourth axis
            continue

        def resize(x, call=call):
            return H.onnx_resize(x, **call)

        assert torch.autograd.gradcheck(resize, x.requires_grad_(), fast_mode=True), call
        assert torch.autograd.gradgradcheck(resize, x, fast_mode=True), call


def test_an_empty_result_has_a_gradient_of_zeros(device):
    x = torch.rand(2, 3, device=device, requires_grad=True)
    y = H.onnx_resize(x, scales=[1, 0.1], mode="linear")
    assert y.shape == (2, 0)
    assert torch.equal(torch.autograd.grad(y.sum(), x)[0], torch.zeros_like(x))


def test_scales_are_float32_as_in_a_model():
    assert H.onnx_resize(torch.rand(10), scales=[0.7]).shape == (6,)
    assert A.onnx_resize(np.zeros(10), scales=[0.7]).shape == (6,)


def test_transforms_are_handed_to_pytorch(device, lenient):
    def resize(x):
        crop = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 3.0}
        return H.onnx_resize(
            x, [-0.5, 0.9], sizes=[7], axes=[-1], mode="cubic", exclude_outside=1, **crop
        )

    x = torch.rand(3, 5, dtype=torch.float64, device=device)
    expected = torch.autograd.functional.jacobian(resize, x)
    torch.testing.assert_close(torch.func.vmap(resize)(x), resize(x))
    torch.testing.assert_close(torch.func.jacfwd(resize)(x), expected)
    torch.testing.assert_close(torch.func.jacrev(resize)(x), expected)
    assert halokern.report()["onnx_resize"].handed_over.total() == 3


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"mode": "bilinear"}, "mode must be one of nearest, linear, cubic"),
        ({"nearest_mode": "round"}, "nearest_mode must be one of round_prefer_floor, "),
        ({"coordinate_transformation_mode": "tf"}, "transformation_mode must be one of half_pixel"),
        ({"keep_aspect_ratio_policy": 1}, "keep_aspect_ratio_policy must be one of stretch"),
        ({"antialias": 2, "mode": "linear"}, "antialias must be 0 or 1"),
        ({"antialias": 1}, "antialias takes the modes linear and cubic"),
        ({"align_corners": True}, "has the attributes axes, mode, .* got 'align_corners'"),
        ({"axes": [0, 1, 2, 4]}, r"axes must lie in \[-4, 3\]"),
        ({"axes": [0, 1, 2, -2]}, "axes must name each axis once"),
        ({"axes": [2, 3]}, "scales must have one value for each of the 2 axes"),
        ({"sizes": [1, 1, 2, 2]}, "exactly one of scales and sizes"),
        ({"scales": [], "sizes": [1, 1, 2.5, 2]}, "sizes must be whole"),
        ({"scales": [], "sizes": [1, 1, -2, 2]}, "sizes must not be negative"),
        ({"scales": 2}, "scales must be a list"),
        ({"scales": [1, 1, 0, 2]}, "scales must be finite and positive"),
        ({"scales": [2, 2, 2, 2]}, "at most 3 axes"),
        (
            {"coordinate_transformation_mode": "tf_crop_and_resize"},
            "roi must have a start and an end",
        ),
    ],
)
@pytest.mark.parametrize("resize", [H.onnx_resize, A.onnx_resize, in_pytorch])
def test_a_bad_attribute_is_named_with_the_values_that_it_takes(resize, call, words, lenient):
    with pytest.raises((ValueError, TypeError), match=words):
        resize(torch.rand(1, 1, 4, 4), **{"scales": [1, 1, 2, 2]} | call)
