"""Arguments work as users give them, and none is ignored."""

import inspect
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from conftest import NEEDS_GPU, NORMS, handed_over
from torch.utils._pytree import tree_leaves, tree_map_only

import halokern
import halokern.arrays as A
import halokern.functional as H
import halokern.pictures as P
from halokern._arguments.onnx import ATTRIBUTES

GENERATOR = torch.Generator().manual_seed(0)
X, OTHER_X = (8 * torch.rand(2, 3, 5, 6, generator=GENERATOR) - 4 for _ in range(2))
SHARES, OTHER_SHARES = (torch.rand(2, 3, 5, 6, generator=GENERATOR) for _ in range(2))
LABELS, OTHER_LABELS = (torch.randint(3, (2, 9, 11), generator=GENERATOR) for _ in range(2))
MASKS = torch.randint(2, (2, 3, 9, 11), generator=GENERATOR)
RGBA = [torch.randint(256, (30, 21, 4), generator=GENERATOR, dtype=torch.uint8).numpy()]
ONNX = {"X": X, "scales": [1, 1, 1.5, 0.7], "mode": "cubic"}
CROP = ONNX | {"coordinate_transformation_mode": "tf_crop_and_resize"}
CROP |= {"roi": [0, 0, 0, 0, 1, 1, 1.5, 1]}
SIZED = {"X": X, "sizes": [4, 4], "axes": [2, 3]}
RUNNING = {"running_mean": torch.zeros(3), "running_var": torch.ones(3)}

# What each function is called with. An argument must matter in one of these calls.
USUAL = {
    "interpolate": [
        {"size": 4, "mode": "bilinear"},
        {"scale_factor": 1.7, "mode": "bilinear"},
    ],
    "interpolate_like": [{"like": torch.empty(1, 1, 3, 4), "mode": "bilinear"}],
    "interpolate_argmax": [{"size": 9}],
    "interpolate_threshold": [{"size": 9}],
    "cross_entropy": [{"target": LABELS[:, :5, :6]}],
    "adaptive_avg_pool1d": [{"input": X[0], "output_size": 2}],
    "adaptive_avg_pool2d": [{"output_size": 2}],
    "adaptive_avg_pool3d": [{"output_size": 2}],
    "interpolate_cross_entropy": [{"target": LABELS}],
    "interpolate_binary_cross_entropy_with_logits": [{"target": MASKS}],
    "binary_cross_entropy": [{"input": SHARES, "target": SHARES.flip(0)}],
    "binary_cross_entropy_with_logits": [{"target": SHARES}],
    "interpolate_overlap": [{"target": LABELS}],
    "interpolate_overlap of masks": [{"target": MASKS}],
    "onnx_resize": [ONNX, CROP, SIZED],
    "grid_sample": [{"grid": OTHER_X[..., :2] / 3}],
    "warp_affine": [{"theta": OTHER_X[:, 0, :2, :3], "size": 4}],
    "group_norm": [{"num_groups": 1}],
    "instance_norm": [RUNNING, RUNNING | {"use_input_stats": False}],
    "batch_norm": [RUNNING, RUNNING | {"training": True}],
    "rrelu": [{}, {"training": True, "seed": 1}],
    "prepare": [
        {"pictures": RGBA, "size": 8, "alpha": False, "offsets": [(1, 1)]},
        {"pictures": RGBA, "size": 8, "alpha": False, "out": np.zeros((1, 4, 8, 8), np.uint8)},
    ],
    "center_crop": [{"pictures": RGBA, "size": 8, "shorter_side": 11}],
    "letterbox": [{"pictures": RGBA, "size": 64}],
}
OTHER = {
    "input": OTHER_X,
    "X": OTHER_X,
    "like": "transformers",
    "inplace": True,
    "training": True,
    "negative_slope": 0.3,
    "min_val": -2,
    "max_val": 2,
    "alpha": 2,
    "beta": 2,
    "threshold": 1,
    "approximate": "tanh",
    "lower": 0.2,
    "upper": 0.9,
    "seed": 2,
    "stream": 5,
    "size": 5,
    "output_size": 4,
    "scale_factor": 2.3,
    "mode": "nearest",
    "align_corners": True,
    "recompute_scale_factor": True,
    "antialias": True,
    "window": [(0, 3), (1, 4)],
    "weight": 2.0,
    "pos_weight": 2.0,
    "reduction": "sum",
    "size_average": False,
    "reduce": False,
    "ignore_index": 1,
    "label_smoothing": 0.1,
    "focal_gamma": 2,
    "dtype": "int16",
    "return_max": True,
    "return_argmax": True,
    "roi": [0, 0, 0.2, 0, 1, 1, 1, 1],
    "scales": [1, 1, 2, 2],
    "sizes": [3, 3],
    "axes": [1, 2],
    "coordinate_transformation_mode": "asymmetric",
    "nearest_mode": "ceil",
    "keep_aspect_ratio_policy": "not_larger",
    "exclude_outside": 1,
    "cubic_coeff_a": -0.5,
    "extrapolation_value": 3,
    "pictures": [RGBA[0][:9]],
    "resized": [(5, 5)],
    "offsets": [(2, 0)],
    "flips": [True],
    "fill": 9,
    "channels": (1, 0),
    "mean": 0.5,
    "std": 0.5,
    "channels_last": True,
    "shorter_side": 12,
    "via": 3,
    "crop": [(0, 3), (1, 4)],
    "boxes": torch.tensor([1.0, 1, 5, 5]).repeat(2, 3, 1),
    "packed": True,
    "scores": SHARES[:, :, 0, 0],
    "scale_up": False,
    "grid": X[..., :2] / 3,
    "theta": X[:, 0, :2, :3],
    "padding_mode": "border",
    "coordinates": "pixels",
    "num_groups": 3,
    "eps": 1.0,
    "momentum": 0.5,
    "use_input_stats": False,
    "activation": "relu",
    "residual": OTHER_X,
    **dict.fromkeys(("bias", "running_mean", "running_var"), torch.tensor([2.0, 3, 4])),
}
OTHER_OF = {
    "interpolate_like": {"like": torch.empty(1, 1, 4, 4)},
    "adaptive_avg_pool1d": {"input": OTHER_X[0]},
    "cross_entropy": {"weight": [1, 2, 3]},
    "interpolate_cross_entropy": {"weight": [1, 2, 3]},
    "binary_cross_entropy": {"input": OTHER_SHARES},
    "prepare": {"like": "opencv", "alpha": True, "dtype": "float32"},
    **{name: {"weight": OTHER["bias"]} for name in NORMS},
}
MUST_NOT_MATTER = {"threads": 1}
APART = "Placements", "from_processor"  # test_processors.py has the second
FUNCTIONS = [(m, name) for m in (H, A, P) for name in m.__all__ if name not in APART]


def outcome(function, arguments):
    """The results and the arguments afterwards, or None if the call is refused."""
    arguments = tree_map_only(np.ndarray, np.copy, arguments)
    arguments = tree_map_only(torch.Tensor, torch.clone, arguments)
    first = next(iter(inspect.signature(function).parameters))
    torch.manual_seed(0)
    try:
        results = function(**arguments)
    except (ValueError, TypeError, RuntimeError) as error:
        assert "halokern" in str(error)
        return None
    changed = arguments[first] if arguments.get("inplace", False) else []
    tensors = map(
        torch.as_tensor, tree_leaves([results, changed, arguments.get("running_mean", [])])
    )
    return [(x.dtype, x.stride(), x.tolist()) for x in tensors]


@pytest.mark.parametrize(
    ("module", "name"),
    [*FUNCTIONS, (H, "interpolate_overlap of masks")],
    ids=lambda each: getattr(each, "__name__", each),
)
def test_no_argument_is_ignored(module, name):
    function = getattr(module, name.split()[0])
    parameters = [*inspect.signature(function).parameters]
    hidden = {"how": ["out", "threads", "stream"], "attributes": ATTRIBUTES}
    if name == "onnx_resize" and module is A:
        hidden["attributes"] = [*ATTRIBUTES, *hidden["how"]]
    parameters = [each for p in parameters for each in hidden.get(p, [p])]
    calls = [
        {key: value for key, value in ({"input": X} | call).items() if key in parameters}
        for call in USUAL.get(name, [{}])
    ]
    usual = [outcome(function, call) for call in calls]
    assert None not in usual

    for parameter in parameters:
        if parameter in MUST_NOT_MATTER:
            assert [outcome(function, call | MUST_NOT_MATTER) for call in calls] == usual
            continue
        if parameter == "out":
            value = np.zeros((1, 1, 1, 1), np.float32)
        elif parameter == "target":
            value = calls[0]["target"].flip(1)
        else:
            value = (OTHER | OTHER_OF.get(name, {}))[parameter]
        assert [outcome(function, call | {parameter: value}) for call in calls] != usual, parameter


@pytest.mark.parametrize("switch", ["patch", "convert"])
def test_no_argument_of_a_switch_is_ignored(switch):
    def outcome(**options):
        model = torch.nn.Sequential(torch.nn.Hardswish(), torch.nn.Upsample(7))
        with halokern.patch(**options) if switch == "patch" else halokern.patch(()):
            y = (model if switch == "patch" else halokern.convert(model, **options))(
                X[0].mT.contiguous().mT
            )
        return y.stride(), halokern.report(reset=True)["hardswish"].ran

    assert len({outcome(), outcome(ops="all"), outcome(keep_format=True)}) == 3
    assert halokern.report() == {}


def test_arguments_that_disagree_are_refused():
    for call, words in [
        (lambda: A.interpolate(X, (6, 6), out=torch.empty(2, 3, 7, 7)), r"shape \(2, 3, 6, 6\)"),
        (lambda: A.interpolate_argmax(X, 4, dtype="u1", out=LABELS[:, :4, :4] * 0), "dtype uint8"),
        (lambda: H.onnx_resize(**ONNX, roi=OTHER["roi"]), "tf_crop_and_resize"),
        (lambda: P.prepare(**USUAL["prepare"][1], channels_last=True), "channels_last"),
        (lambda: P.prepare([RGBA[0][..., :3]], 4, alpha=True), "2 or 4 channels"),
    ]:
        with pytest.raises((ValueError, TypeError), match=words):
            call()


@pytest.mark.parametrize("form", [torch.tensor, np.array, lambda s: [*map(np.int32, s)]])
@pytest.mark.parametrize("module", [H, A])
def test_a_size_may_be_a_tensor_or_an_array(module, form):
    for name in ("interpolate", "interpolate_argmax", "interpolate_threshold"):
        function = getattr(module, name)
        assert torch.equal(function(X, form([7, 9])), function(X, (7, 9)))
    assert torch.equal(module.interpolate(X, None, form([2, 3])), H.interpolate(X, None, (2, 3)))


@pytest.mark.parametrize("transformed", [False, True])
def test_targets_and_weights_in_their_natural_forms(transformed, lenient, device):
    x, labels, masks = X.to(device), LABELS.to(device), MASKS.to(device)

    def assert_alike(function, x, natural, clean):
        def run(arguments):
            if not transformed:
                return function(x, **arguments)
            return torch.func.jvp(lambda x: function(x, **arguments), (x,), (x,))

        torch.testing.assert_close(run(natural), run(clean))
        assert transformed or not halokern.report()[function.__name__].handed_over

    def on_device(*values):
        return torch.tensor(values, dtype=torch.float32, device=device)

    for function in (H.interpolate_cross_entropy, H.interpolate_overlap):
        for form in (labels[:, None], labels.char(), labels.to(torch.uint16), LABELS.numpy()):
            assert_alike(function, x, {"target": form}, {"target": labels})
        assert_alike(function, x, {"target": labels > 0}, {"target": labels.clamp(max=1)})
    for weight in ([1, 2, 3], np.array([1.0, 2, 3])):
        natural, clean = ({"target": labels, "weight": w} for w in (weight, on_device(1, 2, 3)))
        assert_alike(H.interpolate_cross_entropy, x, natural, clean)

    for function in (H.interpolate_binary_cross_entropy_with_logits, H.interpolate_overlap):
        assert_alike(function, x, {"target": masks}, {"target": masks.float()})
        assert_alike(function, x[:, :1], {"target": masks[:, 0]}, {"target": masks[:, :1].float()})
    for function, target in [
        (H.interpolate_binary_cross_entropy_with_logits, masks),
        (H.binary_cross_entropy_with_logits, masks[..., :5, :6]),
    ]:
        natural = {"target": target, "pos_weight": 2}
        assert_alike(function, x, natural, {"target": target.float(), "pos_weight": on_device(2)})


def test_modules_and_arrays_take_weights_as_numbers():
    loss = halokern.nn.InterpolateCrossEntropyLoss([1, 2, 3])(X, LABELS)
    assert loss == H.interpolate_cross_entropy(X, LABELS, torch.tensor([1.0, 2, 3]))
    target = MASKS[..., :5, :6]
    expected = H.binary_cross_entropy_with_logits(X, target, [0.5] * 6, pos_weight=2)
    actual = A.binary_cross_entropy_with_logits(X.numpy(), target.numpy(), [0.5] * 6, pos_weight=2)
    assert actual == expected.numpy()


@pytest.mark.parametrize("module", [H, A])
def test_a_window_may_pass_the_edge_by_a_rounding_error(module):
    x = torch.rand(1, 1, 40)
    assert torch.equal(module.interpolate(x, 40, mode="cubic", window=[(0, 40.00000000000001)]), x)


@pytest.mark.parametrize("name", ["uint16", "uint32", "uint64", "int8", "int16", "int32", "int64"])
def test_every_integer_type_is_resized(name, lenient, device):
    low, high = np.iinfo(name).min, np.iinfo(name).max
    values = np.array([[[low, high, 3, 8]]], name)
    x = torch.from_numpy(values).to(device)
    names = "interpolate", "onnx_resize"
    in_pytorch = SimpleNamespace(**{key: partial(handed_over, getattr(H, key)) for key in names})
    for module, given in ((H, x), (in_pytorch, x), (A, x), (A, values)):
        assert module.interpolate(given, 8).tolist() == values.repeat(2, 2).tolist()
        assert module.onnx_resize(given, scales=[1, 1, 2]).tolist() == values.repeat(2, 2).tolist()
        linear = module.onnx_resize(given[..., 2:], scales=[1, 1, 2], mode="linear")
        assert (linear.dtype, linear.tolist()) == (given.dtype, [[[3, 4, 7, 8]]])
        cubic = module.onnx_resize(given, scales=[1, 1, 2], mode="cubic").tolist()[0][0]
        assert cubic[0] == low and cubic[2] > high // 2  # it saturates


def test_tf_half_pixel_for_nn_has_no_shift():
    x, how = np.float32([0, 1, 2, 3, 4]), {"coordinate_transformation_mode": "tf_half_pixel_for_nn"}
    for module, given in ((A, x), (H, torch.from_numpy(x))):
        assert module.onnx_resize(given, sizes=[3], nearest_mode="floor", **how).tolist() == [
            0,
            2,
            4,
        ]
        assert module.onnx_resize(given, sizes=[3], **how).tolist() == [1, 2, 4]


def test_a_call_past_a_limit_is_refused_before_it_allocates(device):
    x = torch.zeros((), device=device).expand(4096, 2, 2, 2)
    labels = torch.zeros((), dtype=torch.uint8, device=device).expand(4096, 30000, 30000)
    pictures = [torch.zeros(2, 2, 3, dtype=torch.uint8, device=device)] * 999
    for call in (
        lambda: H.interpolate_argmax(x, 30000),
        lambda: A.interpolate_argmax(x, 30000),
        lambda: H.interpolate_cross_entropy(x, labels),
        lambda: H.interpolate_binary_cross_entropy_with_logits(x[:, :1], labels, reduction="none"),
        lambda: H.onnx_resize(x, sizes=[4096, 2, 60000, 60000]),
        lambda: A.onnx_resize(x, sizes=[4096, 2, 60000, 60000]),
        lambda: P.prepare(pictures, 100_000),
    ):
        with pytest.raises((ValueError, RuntimeError), match="may (be|have|span)"):
            call()


@pytest.mark.parametrize("device", ["cuda:1", torch.device("cuda", 1), 1, "1"])
def test_kernels_load_on_a_device_given_in_any_form(device, monkeypatch):
    calls = []
    monkeypatch.setattr(halokern._loading, "call", lambda *arguments: calls.append(arguments))
    halokern.load_kernels("relu", "float32", device)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 3)
    halokern.load_kernels("silu", torch.half)
    assert calls == [("load_kernels", b"relu", 2, 1), ("load_kernels", b"silu", 0, 3)]
    with pytest.raises(ValueError, match="cuda:1"):
        halokern.load_kernels(device="cpu")


@NEEDS_GPU
def test_kernels_load_on_the_current_device():
    halokern.load_kernels("relu", "float32", "cuda:0")
    halokern.load_kernels("pictures", "uint8")
    with pytest.raises(RuntimeError, match="no cuda:99"):
        halokern.load_kernels("relu", device="cuda:99")
