"""halokern.functional against torch.nn.functional."""

import inspect
import resource

import pytest
import torch
import torch.nn.functional as F
from conftest import NORMS
from torch.testing._internal.common_methods_invocations import op_db

import halokern
import halokern.functional as H
from halokern._arguments.resizes import MODES

OP_INFOS = [op for op in op_db if op.name.removeprefix("nn.functional.") in halokern.OPERATORS]
TOLERANCES = {
    torch.float64: 1e-10,
    torch.float32: 1e-5,
    torch.float16: 2e-3,
    torch.bfloat16: 1.6e-2,
}


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


def leaves(sample, dtype, is_norm):
    """The sample's arguments in `dtype`, and the tensors among them that take gradients."""
    sample = sample.transform(lambda t: t.detach().to(dtype) if is_float(t) else t)
    given = (sample.input, *sample.args[:1])[: 1 if is_norm else 2]
    return sample, [t.requires_grad_() for t in given if is_float(t)]


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("op", OP_INFOS, ids=lambda op: op.formatted_name)
def test_opinfo_samples(op, dtype, device):
    name = op.name.removeprefix("nn.functional.")
    samples = list(op.sample_inputs(device, dtype))
    assert samples
    if samples[0].kwargs.get("mode", "area") not in MODES:
        pytest.skip("PyTorch serves a mode that we lack")
    # In float64, PyTorch's hardsigmoid and hardswish may use float32(1 / 6).
    tolerance = max(TOLERANCES[dtype], 1e-7 if name in ("hardsigmoid", "hardswish") else 0)
    for sample in samples:
        if name == "rrelu" and sample.kwargs.get("training"):
            continue  # the noise is our own; test_rrelu_* cover it
        if name in NORMS and sample.input.dim() < 2:
            continue  # it has no channels, and is handed over
        if name == "cross_entropy" and (
            sample.input.dim() < 3 or sample.args[0].is_floating_point()
        ):
            continue  # these are handed over too
        # PyTorch's float64 result is the standard for every type.
        ours, our_leaves = leaves(sample, dtype, name in NORMS)
        theirs, their_leaves = leaves(sample, torch.float64, name in NORMS)
        actual = getattr(H, name)(ours.input, *ours.args, **ours.kwargs)
        expected = getattr(F, name)(theirs.input, *theirs.args, **theirs.kwargs)
        assert actual.dtype == dtype
        g = torch.randn_like(actual)
        # A sum's error is in proportion to its terms, which may cancel.
        size = 1
        if sample.kwargs.get("reduction") == "sum":
            terms = getattr(F, name)(
                theirs.input, *theirs.args, **theirs.kwargs | {"reduction": "none"}
            )
            size = max(1, 0.1 * terms.abs().sum().item())
        pairs = zip(
            (actual, *torch.autograd.grad(actual, our_leaves, g)),
            (expected, *torch.autograd.grad(expected, their_leaves, g.double())),
            strict=True,
        )
        for index, (a, b) in enumerate(pairs):
            torch.testing.assert_close(
                a.double(),
                b,
                equal_nan=name in NORMS,  # one sample has a negative eps
                rtol=tolerance,
                atol=tolerance * (size if index == 0 else 1),
                msg=lambda m, s=sample: f"{m}\n{s}",
            )


def test_every_operator_has_opinfo_samples():
    assert {op.name.removeprefix("nn.functional.") for op in OP_INFOS} == set(halokern.OPERATORS)


@pytest.mark.parametrize("name", halokern.OPERATORS)
def test_signatures_are_pytorchs(name):
    def defaults(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.default) for p in parameters if p.kind != p.KEYWORD_ONLY]

    built_in = {
        "gelu": lambda input, approximate="none": None,
        "adaptive_avg_pool1d": lambda input, output_size: None,
        "softplus": lambda input, beta=1, threshold=20: None,
    }
    assert defaults(getattr(H, name)) == defaults(built_in.get(name, getattr(F, name)))


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_outputs_keep_the_memory_format(layout, device):
    whole = torch.rand(2, 8, 5, 7, device=device).contiguous(memory_format=layout)
    for x in (whole, whole[:, 2:6]):
        outputs = [
            H.leaky_relu(x),
            H.hardtanh(x),
            *H.rrelu_with_noise(x, training=True),
            H.binary_cross_entropy(x, x, reduction="none"),
            H.interpolate(x, 9),
            H.interpolate(x, 9, mode="bicubic"),
        ]
        assert all(y.is_contiguous(memory_format=layout) for y in outputs)


def test_no_operator_copies(device):
    x = torch.rand(2, 8, 6, 10, device=device)[:, :, ::2].transpose(2, 3).requires_grad_()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        y = H.interpolate(H.rrelu(H.hardtanh(H.leaky_relu(x)), training=True), 9, mode="bilinear")
        torch.autograd.grad(H.binary_cross_entropy_with_logits(y, y.detach()), x)
    names = {event.name for event in profile.events()}
    assert "halokern::interpolate" in names
    assert not names & {"aten::copy_", "aten::clone", "aten::contiguous"}


def test_rrelu_follows_manual_seed_and_reports_its_noise(device):
    x = torch.randn(100_000, device=device)
    torch.manual_seed(3)
    y, noise = H.rrelu_with_noise(x, 0.1, 0.3, training=True)
    assert not torch.equal(H.rrelu(x, 0.1, 0.3, training=True), y)
    torch.manual_seed(3)
    assert torch.equal(H.rrelu_(x.clone(), 0.1, 0.3, training=True), y)

    assert torch.equal(y, x * noise)
    assert (noise[x > 0] == 1).all()
    slopes = noise[x <= 0]
    assert 0.1 <= slopes.min() < 0.101 and 0.299 < slopes.max() <= 0.3
    assert slopes.mean().item() == pytest.approx(0.2, abs=1e-3)
    assert torch.equal(H.rrelu_with_noise(x, 0.25, 0.75)[1], torch.where(x > 0, 1, 0.5))


def test_interpolate_like_and_integer_types(device):
    labels = torch.randint(0, 9, (2, 1, 11, 6), device=device)
    like = torch.empty(7, 7, 15, 4, device="meta")
    assert torch.equal(
        H.interpolate_like(labels, like), F.interpolate(labels.float(), (15, 4)).long()
    )
    assert torch.equal(H.interpolate_like(labels > 4, like), H.interpolate_like(labels, like) > 4)
    picture = torch.randint(0, 256, (1, 3, 40, 40), device=device, dtype=torch.uint8)
    exact = F.interpolate(picture.double(), (15, 4), mode="bicubic", antialias=True).clamp(0, 255)
    assert (
        H.interpolate_like(picture, like, "bicubic", antialias=True) - exact
    ).abs().max() < 0.501


@pytest.mark.parametrize("half", [torch.float16, torch.bfloat16])
def test_autocast(half, device):
    x = torch.rand(2, 3, 8, 8, device=device, dtype=half, requires_grad=True)
    with torch.autocast(device, half):
        assert H.leaky_relu(x).dtype == H.interpolate(x, 4, mode="bilinear").dtype == half
        assert H.hardtanh(x.float()).dtype == torch.float32
        for loss in (H.binary_cross_entropy, H.binary_cross_entropy_with_logits):
            for target in (torch.ones_like(x), torch.ones_like(x).float()):
                assert (
                    loss(x, target).dtype
                    == loss(x, target, reduction="none").dtype
                    == torch.float32
                )


def test_grad_scaler_survives_its_largest_scale(device):
    weight = torch.nn.Parameter(torch.zeros(131072, device=device))
    optimizer = torch.optim.SGD([weight], lr=131072)
    scaler = torch.amp.GradScaler(device, init_scale=65536)
    with torch.autocast(device, torch.float16):
        loss = H.binary_cross_entropy_with_logits(weight.half(), torch.ones_like(weight))
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    assert (weight == 0.5).all()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: H.leaky_relu(x.long()), RuntimeError, "got int64"),
        (lambda x: H.leaky_relu(x.cfloat()), RuntimeError, "complex"),
        (lambda x: H.leaky_relu_(x[..., :1].expand_as(x)), RuntimeError, "overlaps itself"),
        (lambda x: H.gelu(x, "erf"), RuntimeError, "'erf'"),
        (lambda x: H.hardtanh(x, 1, 0), ValueError, "min_val"),
        (lambda x: H.rrelu(x, 0.5, 0.25), RuntimeError, "lower at most upper"),
        (lambda x: H.binary_cross_entropy(x, x[0]), ValueError, "Target size"),
        (
            lambda x: H.binary_cross_entropy(x, x, x.new_ones(3)),
            RuntimeError,
            "weight must broadcast",
        ),
        (lambda x: H.binary_cross_entropy(x, x, reduction="max"), ValueError, "max"),
        (lambda x: H.interpolate(x), ValueError, "exactly one"),
        (lambda x: H.interpolate(x, (2, 2, 2)), ValueError, "2 spatial axes"),
        (lambda x: H.interpolate(x, -1), RuntimeError, "at least 1"),
        (lambda x: H.interpolate(x, 2.5), TypeError, "float"),
        (lambda x: H.interpolate(x, scale_factor=1e12), ValueError, "scale_factor"),
        (lambda x: H.interpolate(x, scale_factor=1e8), RuntimeError, "in one channel"),
        (lambda x: H.interpolate(x, 2, mode="spline"), NotImplementedError, "spline"),
        (lambda x: H.interpolate(x, 2, align_corners=True), ValueError, "align_corners"),
        (lambda x: H.interpolate(x, 2, mode="trilinear"), RuntimeError, "3 spatial axes"),
        (lambda x: H.interpolate_like(x, x[0]), ValueError, "like"),
    ],
)
def test_bad_arguments_name_the_cause(call, error, words, device):
    with pytest.raises(error, match=words):
        call(torch.rand(1, 2, 4, 4, device=device))


class Resized(torch.utils.data.Dataset):
    def __len__(self):
        return 2

    def __getitem__(self, index):
        return H.interpolate(torch.full((1, 3, 300, 300), float(index)), 500, mode="area").mean()


def test_forked_data_loader_workers():
    Resized()[0]  # so that the parent's threads exist
    loader = torch.utils.data.DataLoader(
        Resized(), num_workers=2, multiprocessing_context="fork", timeout=60
    )
    assert [mean.item() for mean in loader] == pytest.approx([0, 1])


def test_set_num_threads_is_respected():
    def cpu_seconds(who):
        return sum(resource.getrusage(who)[:2])

    x, threads = torch.rand(1 << 22), torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        own, everyone = cpu_seconds(resource.RUSAGE_THREAD), cpu_seconds(resource.RUSAGE_SELF)
        for _ in range(200):
            H.binary_cross_entropy_with_logits(x, x)
        assert cpu_seconds(resource.RUSAGE_THREAD) - own > 0.8 * (
            cpu_seconds(resource.RUSAGE_SELF) - everyone
        )
    finally:
        torch.set_num_threads(threads)
