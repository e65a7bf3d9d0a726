"""The operators' registration and derivatives."""

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.utils.checkpoint import checkpoint

import halokern.functional as H
from halokern._torch.ops.kernels import TYPE_CODES

ops = torch.ops.halokern


def seeded_rrelu(x, inplace=False):
    torch.manual_seed(1)
    return H.rrelu(x, training=True, inplace=inplace)


def weights(x):
    return torch.linspace(0.5, 2, x.size(-1), device=x.device, dtype=x.dtype)


FUNCTIONS = {
    "leaky_relu": lambda x, t: H.leaky_relu(x - t, -0.3),
    "leaky_relu_": lambda x, t: H.leaky_relu_(x - t, 0.3),
    "leaky_relu_ on a view": lambda x, t: H.leaky_relu_((x - t)[:, 1]),
    "hardtanh": lambda x, t: H.hardtanh(x - t, -0.2, 0.3),
    "hardtanh_": lambda x, t: H.hardtanh_(x - t, -0.2, 0.3),
    "leaky_relu_, negative slope": lambda x, t: H.leaky_relu_(x - t, -0.3),
    "leaky_relu of a slice": lambda x, t: H.leaky_relu((x - t)[..., ::2]),
    "leaky_relu_ on a slice": lambda x, t: H.leaky_relu_((x - t)[..., ::2]),
    "elu": lambda x, t: H.elu(x - t, 0.7),
    "elu_": lambda x, t: H.elu_(x - t, 0.7),
    "softplus": lambda x, t: H.softplus(x - t, 3, 1),
    "gelu, tanh": lambda x, t: H.gelu(4 * (x - t), "tanh"),
    **{
        name: lambda x, t, name=name: getattr(H, name)(12 * (x - t))
        for name in [
            "relu",
            "relu_",
            "relu6",
            "hardsigmoid",
            "hardswish",
            "sigmoid",
            "sigmoid_",
            "tanh",
            "tanh_",
            "silu",
            "gelu",
            "mish",
        ]
    },
    "silu in place": lambda x, t: H.silu(x - t, inplace=True),
    "rrelu_ on a slice": lambda x, t: seeded_rrelu((x - t)[..., ::2], inplace=True),
    "rrelu of a slice": lambda x, t: seeded_rrelu((x - t)[..., ::2]),
    "rrelu": lambda x, t: seeded_rrelu(x - t),
    "rrelu_": lambda x, t: seeded_rrelu((x - t)[:, 1], inplace=True),
    "rrelu, evaluation": lambda x, t: H.rrelu_with_noise(x - t)[0],
    "bce": lambda x, t: H.binary_cross_entropy(x, t, weights(x)),
    "bce, none": lambda x, t: H.binary_cross_entropy(x, t, reduction="none"),
    "logits": lambda x, t: H.binary_cross_entropy_with_logits(
        x, t, reduction="sum", pos_weight=weights(x)
    ),
    "logits, none": lambda x, t: H.binary_cross_entropy_with_logits(
        x, t, weights(x), reduction="none"
    ),
    "nearest": lambda x, t: H.interpolate(x * t, scale_factor=1.7),
    "bicubic": lambda x, t: H.interpolate(x * t, (5, 2), mode="bicubic", antialias=True),
    "like": lambda x, t: H.interpolate_like(x * t, x.mT, "bilinear", True),
}


def uniform(device, dtype=torch.float64, shape=(1, 2, 3, 4)):
    return (0.1 + 0.8 * torch.rand(shape, device=device, dtype=dtype)).requires_grad_()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_first_and_second_derivatives(name, device):
    inputs = uniform(device), uniform(device)
    assert gradcheck(FUNCTIONS[name], inputs)
    assert gradgradcheck(FUNCTIONS[name], inputs)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_opcheck(layout, device):
    shape = 2, 4, 4, 8  # fills a mask, whose unused bytes would differ from call to call
    x, t, g = (
        uniform(device, torch.float32, shape)
        .detach()
        .contiguous(memory_format=layout)
        .requires_grad_()
        for _ in range(3)
    )
    state, scalar = (
        torch.tensor([1, 2], device=device),
        torch.ones((), device=device, requires_grad=True),
    )
    mask = torch.randint(256, ops.relu_with_mask(x)[1].shape, device=device, dtype=torch.uint8)
    w = weights(x)
    for op, arguments in [
        (ops.leaky_relu, (x, 0.1)),
        (ops.leaky_relu_, (x.detach(), 0.1)),
        (ops.leaky_relu_backward, (g, x, 0.1)),
        (ops.leaky_relu_with_mask, (x, 0.1)),
        (ops.relu6_with_mask_, (x.detach().clone(),)),
        (ops.relu_backward_from_mask, (g, mask, x.stride())),
        (ops.rrelu_with_mask, (x, state, 0.1, 0.3)),
        (ops.rrelu_backward_from_mask, (g, mask, x.stride(), state, 0.1, 0.3)),
        (ops.softplus, (x, 2.0, 1.0)),
        (ops.gelu, (x,)),
        (ops.silu_backward, (g, x)),
        (ops.hardtanh, (x[..., ::2], 0.3, 0.6)),
        (ops.hardtanh_, (x.detach().clone(), 0.3, 0.6)),
        (ops.hardtanh_backward_from_result, (g, x, 0.3, 0.6)),
        (ops.rrelu, (x, state, 0.1, 0.3, 0)),
        (ops.rrelu_, (x.detach().clone(), state, 0.1, 0.3, 0)),
        (ops.rrelu_backward, (g, x.detach())),
        (ops.binary_cross_entropy, (x, t, TYPE_CODES[x.dtype], None, 2)),
        (ops.binary_cross_entropy_with_logits, (x, t, TYPE_CODES[x.dtype], w, w, 0)),
        (ops.binary_cross_entropy_with_logits_target_backward, (scalar, x, t, None, None, 1)),
        (ops.interpolate, (x, [8, 16], 4, False, False, [2.0, 2.0], [], [])),
        (ops.interpolate_backward, (x, [2, 9], 7, False, True, [], [], [])),
    ]:
        torch.library.opcheck(op.default, arguments)


def test_out_of_place_forms_do_not_keep_their_result(device):
    x = uniform(device)
    for function in (H.leaky_relu, H.hardtanh, seeded_rrelu, lambda x: H.interpolate(x, (3, 4))):
        y = function(x)
        y += x
        assert torch.equal(torch.autograd.grad(y.sum(), x)[0], torch.full_like(x, 2))


def saved_by(function, x):
    saved = []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda t: t):
        function(x)
    return saved


@pytest.mark.parametrize("input_changes", [False, True])
def test_relu_of_a_wide_crop_has_its_gradient_though_the_input_changes(input_changes, device):
    leaf = torch.randn(3, 5, 130, device=device, requires_grad=True)
    x = (leaf * 1)[..., 1:-2]
    y = H.relu(x)
    if input_changes:
        x.detach().neg_()
    y.sum().backward()
    assert torch.equal(leaf.grad[..., 1:-2], (leaf[..., 1:-2] > 0).float())


def test_in_place_forms_keep_only_their_result_where_pytorchs_do(device):
    for function in (H.leaky_relu_, H.relu_, H.elu_, H.sigmoid_, H.tanh_):
        x = (uniform(device) * 1)[..., ::2]
        assert [t.data_ptr() for t in saved_by(function, x)] == [x.data_ptr()]


@pytest.mark.parametrize("inplace", [False, True])
@pytest.mark.parametrize("function", [H.leaky_relu, H.hardtanh, H.relu, H.relu6, seeded_rrelu])
def test_dense_inputs_leave_one_bit_an_element(function, inplace, device):
    layout = torch.contiguous_format if function is seeded_rrelu else torch.channels_last
    x = uniform(device, torch.float32, (4, 8, 16, 16)).contiguous(memory_format=layout) * 1
    kept = sum(t.nbytes for t in saved_by(lambda x: function(x, inplace=inplace), x))
    assert kept - x.nbytes // 32 in (0, 16)  # rrelu keeps its state too


@pytest.mark.parametrize("function", [H.leaky_relu_, H.hardtanh_, lambda x: seeded_rrelu(x, True)])
def test_autograd_notices_writes_in_place(function, device):
    leaf = torch.full((3,), -2.0, device=device, requires_grad=True)
    with pytest.raises(RuntimeError, match="leaf Variable"):
        function(leaf)
    assert (leaf == -2).all()

    factor = torch.ones(3, device=device)
    product = (leaf * factor).sum()
    function(factor)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


def network(x, t):
    y = H.rrelu(H.leaky_relu(x - 0.5, 0.2, inplace=True), training=True)
    y = H.hardtanh(H.interpolate(y, scale_factor=2.5, mode="bilinear"), -0.2, 0.2)
    y = H.elu_(H.silu(H.gelu(H.interpolate_like(y, t, "bicubic")), inplace=True))
    return H.binary_cross_entropy_with_logits(y, t) + H.binary_cross_entropy(y.sigmoid(), t)


def loss_and_gradient(function, x, t):
    torch.manual_seed(2)
    loss = function(x, t)
    return loss, torch.autograd.grad(loss, x)[0]


@pytest.mark.parametrize("dynamic", [False, True])
def test_compile_with_fullgraph(dynamic, device):
    torch.compiler.reset()
    compiled = torch.compile(
        network, fullgraph=True, dynamic=dynamic, options={"fallback_random": True}
    )
    for size in (6, 9)[: 1 + dynamic]:
        x = (
            torch.rand(2, 3, size, 5, device=device)
            .contiguous(memory_format=torch.channels_last)
            .requires_grad_()
        )
        t = torch.rand(2, 3, 7, size + 2, device=device)
        torch.testing.assert_close(
            loss_and_gradient(compiled, x, t), loss_and_gradient(network, x, t)
        )


def test_checkpointing_and_deterministic_mode(device):
    x, t = uniform(device), uniform(device).detach()
    torch.use_deterministic_algorithms(True)
    try:
        expected = loss_and_gradient(network, x, t)
        actual = loss_and_gradient(
            lambda *inputs: checkpoint(network, *inputs, use_reentrant=False), x, t
        )
    finally:
        torch.use_deterministic_algorithms(False)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
def test_cuda_graphs_draw_new_noise_at_each_replay():
    x, t = uniform("cuda"), uniform("cuda").detach()
    expected = loss_and_gradient(network, x.detach().requires_grad_(), t)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = network(x, t)
        (gradient,) = torch.autograd.grad(loss, x)
    torch.manual_seed(2)
    graph.replay()
    torch.testing.assert_close((loss, gradient), expected, rtol=0, atol=0)
    graph.replay()
    assert not torch.equal(gradient, expected[1])
