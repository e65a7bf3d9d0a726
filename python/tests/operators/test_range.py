"""A label or a probability that is out of range is an error: at once on the CPU, later on CUDA."""

import pytest
import torch
import torch.nn.functional as F
from conftest import NEEDS_GPU

import halokern
import halokern.arrays as A
import halokern.functional as H

REDUCTIONS = ("none", "sum", "mean")


def losses(bad, device, dtype=torch.float32):
    """Each with its input, and the value that it must name."""
    x = torch.full((1, 2, 3), 0.5, device=device, dtype=dtype)
    shares, labels = x.clone(), torch.tensor([[0, 1, 7 if bad else 1, 255]], device=device)
    shares[0, 1, 1] = 1.5 if bad else 1
    for reduction in REDUCTIONS:
        how = {"reduction": reduction}
        yield lambda x, how=how: H.interpolate_cross_entropy(x, labels, None, 255, **how), x, "7"
        yield lambda p, how=how: H.binary_cross_entropy(p, x, **how), shares, "1.5"
        yield lambda p, how=how: H.binary_cross_entropy(p, shares, x, **how), x.clone(), "1.5"
    yield lambda x: H.interpolate_overlap(x, labels, 255), x, "7"


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_the_cpu_names_the_value(dtype, lenient):
    for loss, x, value in losses(True, "cpu", dtype):
        with pytest.raises(RuntimeError, match=f"got {value}$"):
            loss(x)


def test_every_way_in_raises(lenient):
    p, out = torch.tensor([0.5, 1.5]), torch.zeros(())
    compiled = torch.compile(H.binary_cross_entropy, backend="aot_eager", fullgraph=True)
    with halokern.patch():
        for loss in (
            F.binary_cross_entropy,
            compiled,
            lambda *a: A.binary_cross_entropy(*a, out=out),
        ):
            with pytest.raises((RuntimeError, ValueError), match="between 0 and 1, got 1.5"):
                loss(p, p / 2)
    assert out == 0
    for loss, x, value in losses(True, "cpu"):
        with pytest.raises(RuntimeError, match=f"{value} is out of bounds|between 0 and 1"):
            torch.func.vjp(loss, x)


def test_another_cause_of_nan_is_no_error(device):
    x = torch.full((1, 2, 3), torch.nan, device=device)
    labels, half = torch.tensor([[0, 1, 255]], device=device), x.nan_to_num(0.5)
    for _ in range(2):
        for reduction in REDUCTIONS:
            assert H.interpolate_cross_entropy(x, labels, None, 255, reduction).isnan().any()
            assert H.binary_cross_entropy(half, half, x, reduction=reduction).isnan().all()
        assert H.interpolate_cross_entropy(half, labels * 0, ignore_index=0).isnan()
        assert H.interpolate_overlap(x, labels, 255).isnan().any()
        assert H.binary_cross_entropy(x[:0], x[:0]).isnan()


@NEEDS_GPU
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_cuda_gives_nan_without_waiting_and_raises_later(dtype):
    pairs = zip(losses(True, "cuda", dtype), losses(False, "cuda", dtype), strict=True)
    for (bad, x, _), (good, y, _) in pairs:
        good(y).sum().item()  # so that the kernels are loaded
        torch.cuda._sleep(50_000_000)
        loss = bad(x := x.clone().requires_grad_())
        assert not torch.cuda.current_stream().query()
        assert loss.isnan().any() and torch.autograd.grad(loss.sum(), x)[0].isnan().any()
        with pytest.raises(RuntimeError, match="an earlier loss"):
            good(y)
        assert good(y).isfinite().all()


@NEEDS_GPU
def test_a_transform_on_cuda_gives_nan():
    x, labels = torch.zeros(1, 2, 1, device="cuda"), torch.tensor([[7]], device="cuda")
    with pytest.MonkeyPatch.context() as environment:
        environment.delenv("HALOKERN_STRICT")
        step = torch.func.grad_and_value(lambda x: H.interpolate_cross_entropy(x, labels))
        assert all(each.isnan().all() for each in step(x))
