"""Cross entropy on logits at full size, in every Python front end."""

import copy
import random
from functools import partial

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch import nn

import halokern
import halokern.arrays as A
import halokern.functional as H

TYPES = torch.float16, torch.bfloat16, torch.float32, torch.float64


def draw_call(draw, dtype, device):
    classes = draw.choice([1, 2, 3, 8, 19, 21, 64, 150, 171])
    size = [draw.choice([1, 3, 8, 24, 41]) for _ in range(draw.randint(1, 3))]
    size[0] = min(size[0], 8) if len(size) > 1 else size[0]
    x = (5 * torch.randn(draw.randint(1, 3), classes, *size, device=device)).to(dtype)
    labels = torch.randint(classes, x[:, 0].shape, device=device)
    options = {"reduction": draw.choice(["none", "sum", "mean"]), "ignore_index": 255}
    if draw.random() < 0.5:
        options["weight"] = (
            torch.rand(classes, device=device, dtype=torch.float64).add(0.5).to(dtype)
        )
    if draw.random() < 0.4:
        options["label_smoothing"] = 0.1
    elif classes > 2 and draw.random() < 0.5:
        x[:, 1], labels = -torch.inf, labels.where(labels != 1, 0)  # a masked class
    labels[torch.rand(labels.shape, device=device) < 0.2] = 255
    x = x.movedim(1, -1).contiguous().movedim(-1, 1) if draw.random() < 0.5 else x
    return x.requires_grad_(), labels, options


@pytest.mark.parametrize("dtype", TYPES, ids=str)
def test_random_calls_agree_with_float64(dtype, device):
    draw, eps = random.Random(0), torch.finfo(dtype).eps
    for _ in range(80):
        x, labels, options = draw_call(draw, dtype, device)
        wide = x.detach().double().requires_grad_()
        exact = {k: v.double() if torch.is_tensor(v) else v for k, v in options.items()}
        loss, expected = (
            H.cross_entropy(x, labels, **options),
            F.cross_entropy(wide, labels, **exact),
        )
        g = torch.rand_like(loss)
        (dx,), (wanted,) = (
            torch.autograd.grad(loss, x, g),
            torch.autograd.grad(expected, wide, g.double()),
        )
        slack = 200 * torch.finfo(torch.promote_types(dtype, torch.float32)).eps
        close = partial(torch.testing.assert_close, rtol=eps + slack, atol=slack, equal_nan=True)
        close(loss, expected.to(dtype))
        close(dx, wanted.nan_to_num(0).to(dtype))  # of a mean of nothing
        assert dx.stride() == torch.empty_like(x).stride()


def test_a_step_keeps_only_its_operands(device):
    x = torch.randn(2, 19, 16, 16, device=device, requires_grad=True)
    labels, kept = torch.randint(19, (2, 16, 16), device=device), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
        H.cross_entropy(x, labels)
    assert sorted(t.numel() for t in kept) == [2, labels.numel(), x.numel()]


def test_the_fused_loss_has_the_same_bits_at_equal_sizes(device):
    x = torch.randn(2, 19, 16, 24, device=device, requires_grad=True)
    labels = torch.randint(19, (2, 16, 24), device=device)
    losses = H.cross_entropy(x, labels), H.interpolate_cross_entropy(x, labels)
    assert torch.equal(*losses)
    assert torch.equal(*(torch.autograd.grad(loss, x)[0] for loss in losses))


def test_soft_labels_and_logits_without_pixels_stay_with_pytorch(ops, device, monkeypatch):
    x = torch.randn(4, 3, 5, device=device)
    calls = [(x, x.softmax(1)), (x[..., 0], torch.randint(3, (4,), device=device))]
    expected = [F.cross_entropy(*call) for call in calls]
    with halokern.patch(ops):
        assert [F.cross_entropy(*call) for call in calls] == expected
    assert halokern.report(reset=True)["cross_entropy"].left.total() == 2
    monkeypatch.delenv("HALOKERN_STRICT")
    assert [H.cross_entropy(*call) for call in calls] == expected
    assert halokern.report()["cross_entropy"].handed_over.total() == 2


@pytest.mark.parametrize("autocast", [False, True])
def test_a_switched_call_has_pytorchs_type_or_error(autocast, lenient, device):
    def outcome(*given, **options):
        try:
            with torch.autocast(device, torch.bfloat16, enabled=autocast):
                return F.cross_entropy(*given, **options)
        except (ValueError, RuntimeError, TypeError) as error:
            return type(error)

    draw = random.Random(1)
    for _ in range(150):
        x = torch.randn(2, 3, 4, 5, device=device).to(draw.choice(TYPES))
        labels = torch.randint(3, (2, 4, 5), device=device)
        labels = draw.choice([*[labels] * 6, labels.int(), labels[:, None], labels[..., 1:]])
        weight = torch.rand(draw.choice([3] * 9 + [2]), device=device).add(0.5)
        weight = draw.choice([None, weight.to(x.dtype), weight.to(draw.choice(TYPES))])
        options = {
            "reduction": draw.choice(["none", "mean", "mean", "average"]),
            "label_smoothing": draw.choice([0.0, 0.0, 0.2, 1.5, -1.0]),
        }
        expected = outcome(x, labels, weight, **options)
        with halokern.patch():
            actual = outcome(x, labels, weight, **options)
        if isinstance(expected, type):
            assert actual is expected
        else:
            torch.testing.assert_close(actual, expected, rtol=0.03, atol=0.03, check_stride=True)
    assert halokern.report()["cross_entropy"].ran > 10


def test_a_bad_label_is_pytorchs_error_on_the_cpu(lenient):
    x, labels = torch.randn(1, 3, 4), torch.tensor([[0, 1, 3, 2]])
    with pytest.raises(RuntimeError, match="a label must be a class from 0 to 2"):
        H.cross_entropy(x, labels)
    with pytest.raises(RuntimeError, match="a label must be a class from 0 to 2"):
        A.cross_entropy(x.numpy(), labels.numpy())
    with halokern.patch(), pytest.raises(IndexError, match="Target 3 is out of bounds"):
        F.cross_entropy(x, labels)


def test_convert_switches_the_module(device):
    stock = nn.CrossEntropyLoss(torch.rand(3), ignore_index=1, label_smoothing=0.1).to(device)
    converted = halokern.convert(copy.deepcopy(stock))
    x, labels = torch.randn(2, 3, 9, device=device), torch.randint(3, (2, 9), device=device)
    torch.testing.assert_close(converted(x, labels), stock(x, labels))
    assert halokern.report()["cross_entropy"].ran == 1
    assert type(halokern.revert(converted)) is nn.CrossEntropyLoss


@pytest.mark.parametrize("dynamic", [False, True])
def test_compiled_whole(dynamic, device):
    x = torch.randn(2, 5, 6, 8, device=device, requires_grad=True)
    labels = torch.randint(5, (2, 6, 8), device=device)
    module = nn.CrossEntropyLoss(label_smoothing=0.1)
    expected = module(x, labels)
    torch.compiler.reset()
    with halokern.patch():
        loss = torch.compile(module, backend="aot_eager", fullgraph=True, dynamic=dynamic)(
            x, labels
        )
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(y, x) for y in (loss, expected)))
    assert halokern.report()["cross_entropy"].ran


def test_second_derivatives(lenient, device):
    x = torch.randn(2, 3, 4, device=device, dtype=torch.float64, requires_grad=True)
    labels = torch.tensor([[0, 1, -100, 2]] * 2, device=device)
    loss = partial(H.cross_entropy, target=labels, weight=[1, 2, 3], label_smoothing=0.2)
    assert torch.autograd.gradgradcheck(loss, x)


def test_numpy_arrays_take_any_integers_and_a_list_of_weights():
    x, labels = torch.randn(2, 3, 5, 7), torch.randint(3, (2, 5, 7))
    expected = F.cross_entropy(x, labels, torch.tensor([1.0, 2, 3]), reduction="none")
    for given in (labels.numpy(), labels.numpy().astype(np.uint16), labels.tolist()):
        loss = A.cross_entropy(x.numpy(), given, [1, 2, 3], reduction="none")
        torch.testing.assert_close(torch.from_numpy(loss), expected)
