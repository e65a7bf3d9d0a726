"""A switched call is PyTorch's call: the same values, type and strides, and it raises if that does.

PyTorch's own samples of functions and modules run stock and patched, in drawn layouts and types.
"""

import copy
import random

import pytest
import torch
import torch.nn.functional as F
from conftest import ACTIVATIONS
from halokern._generated.names import MODULES
from torch.testing._internal.common_methods_invocations import op_db
from torch.testing._internal.common_modules import module_db
from torch.utils._pytree import tree_leaves, tree_map_only

import halokern

pytestmark = [pytest.mark.usefixtures("lenient"), pytest.mark.filterwarnings("ignore")]

# These reach our operators, or their kernels in ATen, from inside PyTorch.
INDIRECT = ("selu", "celu", "upsample_bilinear", "upsample_nearest", "glu", "tanhshrink", "prelu")
OP_INFOS = [
    op for op in op_db if op.name.removeprefix("nn.functional.") in (*halokern.OPERATORS, *INDIRECT)
]
MODULE_NAMES = {name for names in MODULES.values() for name in names}
MODULE_NAMES |= {"SELU", "CELU", "GLU", "RNNCell", "TransformerEncoderLayer"}
MODULE_INFOS = [info for info in module_db if info.module_cls.__name__ in MODULE_NAMES]
TYPES = torch.float32, torch.bfloat16, torch.float16, torch.float64
TOLERANCES = {torch.float16: 1e-2, torch.bfloat16: 6e-2, torch.uint8: 1}


def in_any_layout(x, draw):
    """The same values with their axes in any order, perhaps with gaps."""
    axes = [*range(x.dim())]
    kind = draw.choice(["as it is", "channels last", "channels last", "any order", "gaps"])
    if kind == "as it is":
        return x.detach().clone()
    if kind == "channels last":
        axes = axes[:1] + axes[2:] + axes[1:2]
    elif draw.random() < 0.7:
        draw.shuffle(axes)
    strides, step = [0] * x.dim(), 1
    for axis in reversed(axes):
        step *= draw.choice([1, 2]) if kind == "gaps" else 1
        strides[axis], step = step, step * max(x.size(axis), 1)
    return x.new_empty_strided(x.shape, strides).copy_(x.detach())


def outcome(function, arguments, seed, autocast):
    """The error's type, or the results and the first argument as it is afterwards."""
    draw = random.Random(seed)
    args, kwargs = tree_map_only(torch.Tensor, lambda x: in_any_layout(x, draw), arguments)
    torch.manual_seed(0)
    try:
        with torch.autocast(args[0].device.type, autocast, enabled=autocast is not None):
            return tree_leaves((function(*args, **kwargs), args[0]))
    except Exception as error:
        return type(error)


def strides(x):
    # Where PyTorch composes a deterministic resize, an axis of one has what its last step leaves.
    composed = x.is_cuda and torch.are_deterministic_algorithms_enabled()
    return [step for step, n in zip(x.stride(), x.shape, strict=True) if n != 1 or not composed]


def size_of_terms(loss, args, kwargs):
    """PyTorch rounds each term of a loss to 16 bits, and the samples' terms cancel."""
    if isinstance(loss, torch.nn.Module):
        return 0
    args, kwargs = tree_map_only(torch.Tensor, torch.Tensor.double, (args, kwargs))
    terms = loss(*args, **kwargs | {"reduction": "none"}).abs()
    return float(terms.sum() if kwargs.get("reduction") == "sum" else terms.mean())


def assert_alike(function, *args, seeds=range(4), **kwargs):
    for seed in seeds:
        autocast = (None, torch.bfloat16, None, torch.float16)[seed % 4]
        expected = outcome(function, (args, kwargs), seed, autocast)
        for ops in ("all", "auto"):
            with halokern.patch(ops):
                actual = outcome(function, (args, kwargs), seed, autocast)
            shapes = tree_map_only(torch.Tensor, lambda x: (x.dtype, x.shape), (args, kwargs))
            case = f"{function} of {shapes}, seed {seed}, {ops}"
            if isinstance(expected, type) or isinstance(actual, type):
                assert actual is expected, case
                continue
            types = [x.dtype for x in tree_leaves((args, kwargs, expected)) if torch.is_tensor(x)]
            tolerance = max(TOLERANCES.get(dtype, 1e-4) for dtype in [*types, autocast])
            if kwargs.get("training"):  # RReLU's noise is our own
                tolerance = 100
            elif "binary" in str(function).lower() and expected[0].dim() == 0:
                tolerance *= 1 + size_of_terms(function, args, kwargs)
            elif function is F.grid_sample and expected[0].element_size() == 2:
                # On the CPU, PyTorch works out its positions in 16 bits.
                expected[0].copy_(function(*(x.float() for x in args), **kwargs))
            assert [*map(strides, actual)] == [*map(strides, expected)], case
            torch.testing.assert_close(
                actual,
                expected,
                rtol=tolerance * args[0].is_floating_point(),
                atol=tolerance,
                equal_nan=True,
                msg=lambda text, case=case: f"{text}\n{case}",
            )


@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("op", OP_INFOS, ids=lambda op: op.formatted_name)
def test_pytorchs_samples_of_functions(op, dtype, device):
    name = op.name.removeprefix("nn.functional.")
    function = getattr(F, name)
    for n, s in enumerate(op.sample_inputs(device, dtype)):
        options = {"seeds": range(4 * n, 4 * n + 4), **s.kwargs}
        assert_alike(function, s.input, *s.args, **options)
        if hasattr(F, f"{name}_"):
            assert_alike(getattr(F, f"{name}_"), s.input, *s.args, **options)
        if "inplace" in getattr(function, "__annotations__", ()):
            assert_alike(function, s.input, *s.args, **options | {"inplace": True})
    is_ours = name in halokern.OPERATORS and op.variant_test_name != "inter-area"
    if is_ours and dtype == torch.float32:
        assert halokern.report()[name].ran > 0


@pytest.mark.parametrize("dtype", TYPES[:2], ids=str)
@pytest.mark.parametrize("info", MODULE_INFOS, ids=lambda info: info.formatted_name)
def test_pytorchs_samples_of_modules(info, dtype, device):
    for sample in info.module_inputs_func(info, device, dtype, False, False):
        built, given = sample.constructor_input, sample.forward_input
        module = info.module_cls(*built.args, **built.kwargs).to(device, dtype).eval()
        assert_alike(module, *given.args, **given.kwargs)
        if hasattr(module, "inplace"):
            module.inplace = True
            assert_alike(module, *given.args, **given.kwargs)
        converted = halokern.convert(copy.deepcopy(module), "all")
        for seed, autocast in enumerate((None, torch.bfloat16)):
            results = [
                outcome(m, (given.args, given.kwargs), seed, autocast) for m in (converted, module)
            ]
            formats = [
                r if isinstance(r, type) else [(x.dtype, x.stride()) for x in r] for r in results
            ]
            assert formats[0] == formats[1]


def draw_shape(draw, rank):
    return [draw.choice([1, 2, 3]), draw.choice([1, 3, 17])][:rank] + [
        draw.choice([1, 1, 2, 5]) for _ in range(rank - 2)
    ]


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations_of_axes_of_length_one(name, device):
    draw = random.Random(name)
    for seed in range(60):
        x = torch.randn(draw_shape(draw, draw.randrange(6)), device=device).to(draw.choice(TYPES))
        assert_alike(getattr(F, name), x[:0] if seed % 9 == 0 and x.dim() else x, seeds=[seed])


@pytest.mark.parametrize("name", [name for name in halokern.OPERATORS if "binary" in name])
def test_losses_of_mixed_types_and_layouts(name, device):
    draw = random.Random(0)
    for seed in range(300):
        shape, usual = draw_shape(draw, draw.randrange(5)), draw.choice(TYPES)
        x, t, w = (
            (0.1 + 0.8 * torch.rand(shape, device=device)).to(dtype)
            for dtype in (usual, *draw.choices([usual] * 9 + [*TYPES, torch.int64], k=2))
        )
        options = {"weight": draw.choice([None, w]), "reduction": draw.choice(["none", "mean"])}
        assert_alike(getattr(F, name), x, t, seeds=[seed], **options)


@pytest.mark.parametrize("deterministic", [False, True])
def test_resizes_of_every_mode_rank_and_type(deterministic, device):
    modes = ["nearest", "nearest-exact", "area", "linear", "bilinear", "trilinear"]
    modes += ["bicubic", "cubic", "lanczos"]
    draw = random.Random(0)
    torch.use_deterministic_algorithms(deterministic)
    try:
        for seed in range(900):
            rank = draw.choice([3, 4, 4, 5])
            mode = draw.choice([*modes, *[modes[rank]] * 4, "area"])
            options = {"size": [draw.choice([1, 1, 3, 10]) for _ in range(rank - 2)]}
            options = options if draw.random() < 0.7 else {"scale_factor": draw.choice([2, 1.5])}
            options |= {"antialias": True} if draw.random() < 0.15 else {}
            dtype = draw.choice([*TYPES * 3, torch.uint8, torch.int32, torch.bool])
            x = (2 * torch.rand(draw_shape(draw, rank), device=device)).to(dtype)
            if dtype == torch.uint8 and x.size(-1) == 1:
                continue  # PyTorch reads outside such a picture
            if mode == "area" and x.is_cuda and x.size(1) == x.size(-1) == 1:
                continue  # in some layouts PyTorch's result is not that of its own CPU kernel
            assert_alike(F.interpolate, x, mode=mode, seeds=[seed], **options)
    finally:
        torch.use_deterministic_algorithms(False)
    assert halokern.report()["interpolate"].ran > 600


def test_arguments_that_only_one_of_us_takes(device):
    x = torch.rand(1, 2, 4, 4, device=device)
    assert_alike(F.gelu, x, "tanh")
    assert_alike(F.gelu, x, out=torch.empty_like(x))
    assert_alike(F.elu_, -x, 1.0, 2.0, 3.0)
    assert_alike(F.leaky_relu, x, "a")
    assert_alike(F.hardtanh, x.half(), -1e6, 1e6)
    assert_alike(F.rrelu_, x, 0.1, 0.2, True, torch.Generator(device))
    assert_alike(F.interpolate, x, torch.tensor([6, 6]))
    assert_alike(F.interpolate, x, 6, mode=("nearest", "linear"))
    assert_alike(F.interpolate, x, 6, window=[(0, 1), (0, 1)])
    assert_alike(F.interpolate, x[:, :0], 6)
    assert_alike(F.binary_cross_entropy_with_logits, x, x, pos_weight=2.0)
    assert_alike(F.binary_cross_entropy_with_logits, x, x, reduction="elementwise_mean")
