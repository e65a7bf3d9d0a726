"""Transforms, second derivatives, and PyTorch's rules for versions and views."""

import gc
import itertools
import math
import weakref

import mpmath
import pytest
import torch
import torch.nn.functional as F
from conftest import ACTIVATIONS
from torch import func
from torch.utils.checkpoint import checkpoint

import halokern
import halokern.functional as H


def test_torch_func(lenient, device):
    x = torch.tensor([-1.0, 2.0], device=device)
    slopes = pytest.approx([0.0723, 1.0908], abs=1e-4)
    assert func.jvp(H.silu, (x,), (torch.ones_like(x),))[1].tolist() == slopes
    assert func.grad(lambda x: H.silu(x).sum())(x).tolist() == slopes
    assert func.jacrev(H.silu)(x).diag().tolist() == slopes
    assert func.vmap(func.grad(H.silu))(x).tolist() == slopes
    torch.testing.assert_close(func.hessian(H.silu)(x), func.hessian(F.silu)(x))
    assert func.vmap(lambda x: H.relu(x * 1, inplace=True))(x).tolist() == [0, 2]

    leaf = x[None].requires_grad_()
    (func.vmap(H.silu)(leaf) + leaf).sum().backward()
    assert (leaf.grad[0] - 1).tolist() == slopes


def test_a_raw_operator_refuses_a_tangent_rather_than_drop_it():
    with pytest.raises(NotImplementedError, match="forward-mode"):
        func.jvp(torch.ops.halokern.silu, (torch.ones(2),), (torch.ones(2),))


def second_derivative(function, x):
    x = x.detach().requires_grad_()
    (slope,) = torch.autograd.grad(function(x).sum(), x, create_graph=True)
    return torch.autograd.grad(slope.sum(), x)[0]


def sigmoid(x):
    return 1 / (1 + mpmath.exp(-x))


def softplus(x):
    return mpmath.log1p(mpmath.exp(x))


SMOOTH = {
    "sigmoid": (H.sigmoid, sigmoid),
    "tanh": (H.tanh, mpmath.tanh),
    "elu": (lambda x: H.elu(x, 0.5), lambda x: x if x > 0 else mpmath.expm1(x) / 2),
    "softplus": (lambda x: H.softplus(x, 2, math.inf), lambda x: softplus(2 * x) / 2),
    "silu": (H.silu, lambda x: x * sigmoid(x)),
    "gelu": (H.gelu, lambda x: x * mpmath.ncdf(x)),
    "gelu_tanh": (
        lambda x: H.gelu(x, "tanh"),
        lambda x: x * sigmoid(mpmath.sqrt(8 / mpmath.pi) * (x + 0.044715 * x**3)),
    ),
    "mish": (H.mish, lambda x: x * mpmath.tanh(softplus(x))),
    "logits": (
        lambda x: H.binary_cross_entropy_with_logits(x, torch.full_like(x, 0.25), reduction="none"),
        lambda x: softplus(x) - x / 4,
    ),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("name", SMOOTH)
def test_second_derivatives_neither_cancel_nor_overflow(name, dtype, device):
    ours, exact = SMOOTH[name]
    points = [sign * x for x in (2**-20, 0.5, 3, 8, 10, 30, 100) for sign in (1, -1)]
    with mpmath.workdps(400):
        expected = [float(mpmath.diff(exact, x, 2)) for x in points]
    limits = torch.finfo(dtype)
    far = [limits.max, -limits.max, math.inf, -math.inf]
    actual = second_derivative(ours, torch.tensor(points + far, device=device, dtype=dtype))
    assert actual.tolist() == pytest.approx(
        expected + [0] * len(far), rel=400 * limits.eps, abs=1e3 * limits.tiny
    )


def test_the_loss_of_probabilities_at_0_and_1(device):
    x = torch.tensor([0.0, 1.0, 1e-5], device=device)
    t = x.round().requires_grad_()
    (of_target,) = torch.autograd.grad(H.binary_cross_entropy(x, t, reduction="sum"), t)
    assert of_target[:2].tolist() == [100, -100]
    curvature = second_derivative(lambda x: H.binary_cross_entropy(x, t, reduction="sum"), x)
    assert curvature.tolist() == pytest.approx([1, 1, 1.00002])


def layouts(device):
    """A small tensor, a large one, a dense view and a sparse one: each takes another node."""
    for length in (6, 6000):
        leaf = torch.randn(2, length, device=device, dtype=torch.float64, requires_grad=True)
        for pick in (lambda x: x, lambda x: x[1], lambda x: x[:, ::2]):
            yield leaf, pick


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("name", ["relu", "relu6", "leaky_relu", "hardtanh", "rrelu"])
def test_a_flat_second_derivative_is_zeros(name, inplace, device):
    options = {"inplace": inplace} | ({"training": True} if name == "rrelu" else {})
    for leaf, pick in layouts(device):
        zeros = second_derivative(lambda x, p=pick: getattr(H, name)(p(x * 1), **options), leaf)
        assert torch.equal(zeros, torch.zeros_like(leaf))


def test_second_derivatives_under_hooks_and_in_a_checkpoint(device):
    x = torch.randn(9, device=device)
    expected = second_derivative(F.silu, x)
    with torch.autograd.graph.save_on_cpu():
        torch.testing.assert_close(second_derivative(H.silu, x), expected)
    checked = second_derivative(lambda x: checkpoint(H.silu, x, use_reentrant=False), x)
    torch.testing.assert_close(checked, expected)


def change_the_input(function, h):
    h += function(h)
    return h


def change_the_result(function, h):
    return function(h).mul_(3)


def gradients(program, leaf, twice):
    (first,) = torch.autograd.grad((program(leaf) ** 2).sum(), leaf, create_graph=True)
    return first, twice and torch.autograd.grad((first**2).sum(), leaf)[0]


@pytest.mark.parametrize("hooks", [False, True])
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_a_program_may_change_in_place_all_that_pytorch_allows(name, hooks, device):
    forms = [{}] + [{"inplace": True}] * ("inplace" in getattr(H, name).__annotations__)
    changes = change_the_input, change_the_result
    twice = name != "hardsigmoid"  # PyTorch's has no second derivative
    for (leaf, pick), options, change in itertools.product(layouts(device), forms, changes):

        def program(module, x, options=options, change=change, pick=pick):
            return change(lambda h: getattr(module, name)(h, **options), pick(x * 2))

        def ours(x, program=program):
            return checkpoint(program, H, x, use_reentrant=False) if hooks else program(H, x)

        try:
            expected = gradients(lambda x, program=program: program(F, x), leaf, twice)
        except RuntimeError:
            if options or change is change_the_input or name == "relu":
                continue
            # Our sigmoid and tanh keep their input for the tails, so their result may change.
            expected = gradients(lambda x, p=pick: 3 * getattr(F, name)(p(x * 2)), leaf, twice)
        torch.testing.assert_close(gradients(ours, leaf, twice), expected, rtol=1e-6, atol=1e-6)


def test_sigmoid_keeps_its_tails_and_notices_when_both_tensors_change(device):
    x = torch.tensor([30.0], device=device, requires_grad=True)
    with halokern.patch("all"):
        assert torch.autograd.grad(F.sigmoid(x).add_(1), x)[0].item() == pytest.approx(
            math.exp(-30), rel=1e-6, abs=0
        )
        h = x * 1
        y = F.sigmoid(h).add_(1)
        h += y
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            h.backward()


@pytest.mark.parametrize("function", [H.sigmoid, H.relu, H.relu_])
def test_a_graph_that_is_dropped_is_freed(function, device):
    gc.disable()
    try:
        for leaf, pick in layouts(device):
            witness = leaf.detach().requires_grad_()
            h = pick(witness * 2)
            h += function(h)
            witness = weakref.ref(witness)
            del h
            assert witness() is None
    finally:
        gc.enable()


RAW_WRITES = {
    "relu_": lambda ops, x: ops.relu_(x),
    "silu_": lambda ops, x: ops.silu_(x),
    "relu_with_mask_": lambda ops, x: ops.relu_with_mask_(x),
    "rrelu_": lambda ops, x: ops.rrelu_(x, None, 0.1, 0.3, 0),
}


@pytest.mark.parametrize("name", RAW_WRITES)
def test_raw_operators_count_their_writes_and_have_gradients(name, device):
    leaf = torch.tensor([-2.0, 30.0], device=device, requires_grad=True)
    factor = leaf.detach().clone()
    product = (leaf * factor).sum()
    RAW_WRITES[name](torch.ops.halokern, factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()

    RAW_WRITES[name](torch.ops.halokern, h := leaf * 1)
    low, high = torch.autograd.grad(h.sum(), leaf)[0].tolist()
    assert low < 0.25 and high == 1


def made_without_grad(x):
    with torch.no_grad():
        return x[:2]


def made_for_inference(x):
    with torch.inference_mode():
        return x.clone()


@pytest.mark.parametrize("name", ["relu", "elu", "silu", "rrelu"])
@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda x: (x * 1).split(2)[0], "multiple views"),
        (lambda x: (x * 1).unbind()[0], "multiple views"),
        (lambda x: x[:2], "view of a leaf"),
        (lambda x: made_without_grad(x * 1), "no_grad"),
        (made_for_inference, "inference tensor"),
    ],
)
def test_a_forbidden_write_is_refused_before_it_is_made(name, make, words, device):
    x = make(torch.full((4, 3), -1.0, device=device, requires_grad=True))
    options = {"training": True} if name == "rrelu" else {}
    with pytest.raises(RuntimeError, match=words):
        getattr(H, name)(x, inplace=True, **options)
    assert (x.detach() == -1).all()
