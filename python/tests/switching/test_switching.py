"""Switching is safe beside other threads, other libraries, checkpoints and the compiler."""

import contextlib
import itertools
import os
import re
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from conftest import NEEDS_GPU
from torch.utils import checkpoint as checkpoints
from torchvision import tv_tensors

import halokern
import halokern.functional as H
from halokern._torch import internals, support
from halokern._torch.switch.patches import _State


def python(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def switched():
    """The operators that are ours just now, of a Python function and of a built-in one."""
    halokern.report(reset=True)
    F.gelu(F.interpolate(torch.ones(1, 1, 2), 3))
    return {name for name, calls in halokern.report().items() if calls.ran}


def test_the_default_is_auto():
    with halokern.patch():
        assert switched() == {"interpolate"}
    halokern.convert(torch.nn.GELU())(torch.ones(1))
    assert halokern.report()["gelu"].ran == 0


def test_calls_work_between_the_steps_of_a_switch():
    printed = python("""
import sys, torch, torch.nn.functional as F, halokern
sizes = []
def hook(event, args):
    if event == "object.__setattr__" and args[0] is F.interpolate:
        sizes.append(F.interpolate(torch.ones(1, 1, 2), 3).numel())
sys.addaudithook(hook)
for _ in range(2):
    halokern.patch().undo()
print(*sizes)
""")
    assert set(printed.split()) == {"3"}


def test_other_threads_go_on_while_patches_come_and_go(device):
    x, stop, errors = torch.randn(1, 2, 30, 30, device=device), threading.Event(), []
    expected = F.gelu(F.interpolate(F.elu_(x.clone()), 9))

    def serve():
        while not stop.is_set():
            try:
                torch.testing.assert_close(F.gelu(F.interpolate(F.elu_(x.clone()), 9)), expected)
            except Exception as error:
                errors.append(error)

    threads = [threading.Thread(target=serve) for _ in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for ops in ("all", "auto") * 200:
            with halokern.patch(ops):
                pass
    finally:
        stop.set()
        sys.setswitchinterval(interval)
        for thread in threads:
            thread.join()
    assert not errors


def test_ctrl_c_leaves_no_patch_half_applied():
    def interrupt_at(step):
        def trace(frame, event, _):
            if "halokern" in frame.f_code.co_filename and next(steps) == step:
                raise KeyboardInterrupt
            return trace

        steps = itertools.count()
        return trace

    halokern.patch(["gelu", "interpolate"]).undo()
    for step in itertools.count():
        patch = None
        sys.settrace(interrupt_at(step))
        try:
            patch = halokern.patch(["gelu", "interpolate"])
            patch.undo()
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(None)
        assert switched() in (set(), {"gelu", "interpolate"})
        # An interruption at the very return loses the handle, as it would any result.
        for left in _State.patches:
            left.undo()
    assert step > 20 and switched() == set()


def test_a_result_has_pytorchs_type_unless_it_keeps_its_format(device):
    x = torch.rand(2, 3, 4, device=device, dtype=torch.bfloat16).mT.contiguous().mT
    with torch.autocast(device, torch.bfloat16):
        stock = F.interpolate(x, 8)
        with halokern.patch():
            ours = F.interpolate(x, 8)
        with halokern.patch(keep_format=True):
            kept = F.interpolate(x, 8)
        converted = halokern.convert(torch.nn.Upsample(8), keep_format=True)(x)
    assert (ours.dtype, ours.stride()) == (stock.dtype, stock.stride())
    assert device == "cpu" or ours.cpu().numpy().dtype == np.float32
    for result in (kept, converted):
        assert (result.dtype, result.stride(1)) == (torch.bfloat16, 1)


def test_the_unreduced_loss_can_be_viewed_as_pytorchs_can(device):
    x = torch.randn(2, 3, 4, 5, device=device).contiguous(memory_format=torch.channels_last)
    target = torch.rand(x.shape, device=device)

    def gradient():
        loss = F.binary_cross_entropy_with_logits(x.requires_grad_(), target, reduction="none")
        return torch.autograd.grad(loss.view(2, -1)[:, :9].sum(), x)

    expected = gradient()
    with halokern.patch():
        torch.testing.assert_close(gradient(), expected)


@pytest.mark.parametrize("factor", [np.float32(0.9), torch.tensor(0.9), 0.9])
@pytest.mark.parametrize(
    "how", [{"mode": "area"}, {"mode": "linear"}, {"recompute_scale_factor": True}]
)
def test_a_factor_in_float32_gives_pytorchs_length(factor, how):
    x = torch.rand(1, 1, 20)
    if torch.is_tensor(factor) and how == {"mode": "linear"}:
        factor = factor.item()  # PyTorch takes no tensor there
    expected = F.interpolate(x, scale_factor=factor, **how)
    with halokern.patch():
        for module in (F, H, halokern.arrays):
            torch.testing.assert_close(module.interpolate(x, scale_factor=factor, **how), expected)


WRAPPED = """
import functools, torch, torch.nn.functional as F, torch.utils.checkpoint as C
def doubled(function):
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)
    return wrapper
F.interpolate, F.gelu = doubled(F.interpolate), doubled(F.gelu)
F.silu = functools.wraps(F.silu)(doubled(F.silu))
F.mish = torch.sin
C.checkpoint = functools.partial(C.checkpoint, use_reentrant=False)
def program():
    x = torch.ones(1, 1, 2, requires_grad=True)
    y = C.checkpoint(lambda x: F.mish(F.silu(F.gelu(F.interpolate(x, 3)))), x)
    return y, torch.autograd.grad(y.sum(), x)
expected = program()
import halokern.arrays
with halokern.patch("all"):
    torch.testing.assert_close(program(), expected, rtol=1e-4, atol=0)
print(*sorted(name for name, calls in halokern.report().items() if calls.ran))
"""


def test_other_libraries_wrappers_stay_on_top():
    assert python(WRAPPED) == "gelu interpolate silu"


LACKING = """
import os, pkgutil, torch, torch.nn.functional as F
import torch.nested._internal.nested_tensor  # which PyTorch loads late, and needs DispatchKeySet
torch.set_num_threads(1)
def step():
    x = torch.linspace(-1, 1, 6).view(1, 2, 3).requires_grad_()
    y = F.interpolate(F.relu_((x * 1)[:, :1]) + F.sigmoid(x) + F.gelu(x), 5, mode="linear")
    return F.binary_cross_entropy_with_logits(y, torch.ones_like(y)), x
def without(gone):
    def resolve_name(name, resolve=pkgutil.resolve_name):
        if name.endswith(gone):
            raise AttributeError(name)
        return resolve(name)
    pkgutil.resolve_name = resolve_name
    if gone == "DispatchKeySet":
        del torch._C.DispatchKeySet
    import halokern
    with halokern.patch("all"):
        actual = torch.autograd.grad(*step())
    print(gone, sum(calls.ran for calls in halokern.report().values()), flush=True)
    return torch.allclose(actual[0], torch.autograd.grad(*step())[0])
for gone in os.environ["GONE"].split():
    if (child := os.fork()) == 0:
        os._exit(not without(gone))
    assert os.waitpid(child, 0)[1] == 0, gone
"""


def test_any_private_name_of_pytorchs_may_be_gone(lenient):
    sources = Path(internals.__file__).read_text()
    names = [*re.findall(r'"torch[\w.]*:([\w.]+)"', sources), "to_save", "DispatchKeySet"]
    printed = python(LACKING, GONE=" ".join(names), CUDA_VISIBLE_DEVICES="")
    ran = dict(line.split() for line in printed.splitlines())
    assert len(ran) > 20
    assert (ran["to_save"], ran["_increment_version"], ran["DispatchKeySet"]) == ("0", "5", "5")


def block(x):
    return F.interpolate(F.rrelu(F.gelu(x) - 0.5, training=True), 40, mode="linear").sin()


class ReentrantOfAnotherLibrary(torch.autograd.Function):
    @staticmethod
    def forward(ctx, function, x):
        ctx.run_function, ctx.x = function, x.detach().requires_grad_()
        return function(x)

    @staticmethod
    def backward(ctx, grad):
        torch.manual_seed(0)
        with torch.enable_grad():
            return None, *torch.autograd.grad(ctx.run_function(ctx.x), ctx.x, grad)


def selectively(function, x):
    def keep_ours(_, op, *args, **kwargs):
        return "halokern" in str(op)

    contexts = partial(checkpoints.create_selective_checkpoint_contexts, keep_ours)
    return checkpoints.checkpoint(function, x, use_reentrant=False, context_fn=contexts)


def as_decorator(function, x):
    try:
        decorator = checkpoints.checkpoint(use_reentrant=False)
    except TypeError:
        pytest.skip("this PyTorch's checkpoint is no decorator")
    return decorator(function)(x)


CHECKPOINTS = {
    "reentrant": partial(checkpoints.checkpoint, use_reentrant=True),
    "not reentrant": partial(checkpoints.checkpoint, use_reentrant=False),
    "its Function": lambda f, x: checkpoints.CheckpointFunction.apply(f, True, x),
    "sequential": lambda f, x: checkpoints.checkpoint_sequential([f, torch.clone], 2, x, False),
    "selective": selectively,
    "decorator": as_decorator,
    "another library's": ReentrantOfAnotherLibrary.apply,
}


@pytest.mark.parametrize("kind", CHECKPOINTS)
@pytest.mark.parametrize(("forward", "backward"), [("all", ()), ((), "all"), ("all", "gelu")])
def test_a_checkpoint_recomputes_as_its_forward_ran(kind, forward, backward, device):
    x = torch.randn(1, 2, 33, device=device, requires_grad=True)
    gradients = []
    for run in (block, partial(CHECKPOINTS[kind], block)):
        torch.manual_seed(0)
        with halokern.patch(forward) if forward else contextlib.nullcontext():
            loss = run(x).sum()
        with halokern.patch(backward) if backward else contextlib.nullcontext():
            loss.backward()
        gradients.append(x.grad)
        x.grad = None
    assert torch.equal(*gradients)
    assert switched() == set()


@pytest.mark.parametrize("compiled", [False, True])
def test_the_fused_loss_serves_selective_checkpoints_and_masks(compiled, device):
    x = torch.randn(2, 3, 4, 4, device=device, requires_grad=True)
    labels = torch.randint(3, (2, 9, 9), device=device)
    expected = torch.autograd.grad(H.interpolate_cross_entropy(x * 2, labels), x)

    def of_mask(x, mask):
        return H.interpolate_cross_entropy(x * 2, mask)

    policy = [torch.ops.aten.mul.Tensor]
    contexts = partial(checkpoints.create_selective_checkpoint_contexts, policy)

    def checkpointed(x, labels):
        return checkpoints.checkpoint(of_mask, x, labels, use_reentrant=False, context_fn=contexts)

    for loss_of, target in ((of_mask, tv_tensors.Mask(labels)), (checkpointed, labels)):
        torch.compiler.reset()
        run = torch.compile(loss_of, fullgraph=True) if compiled else loss_of
        torch.testing.assert_close(torch.autograd.grad(run(x, target), x), expected)
    assert not halokern.report()["interpolate_cross_entropy"].handed_over


IN_ANOTHER_THREAD = """
import sys, threading, torch, torch.nn.functional as F
if {patched}:
    import halokern
    (thread := threading.Thread(target=halokern.patch)).start()
    thread.join()
compiled = torch.compile(lambda x: F.interpolate(x, 5))
compiled(x := torch.rand(1, 1, 3))
with torch.profiler.profile() as profile:
    compiled(x)
print(any("halokern" in event.name for event in profile.events()))
"""


def test_a_patch_in_one_thread_never_shares_another_threads_compiler_cache(tmp_path):
    for patched in (True, False):
        code = IN_ANOTHER_THREAD.format(patched=patched)
        assert python(code, TORCHINDUCTOR_CACHE_DIR=str(tmp_path)) == str(patched)


def assert_one_graph_serves(function, calls, backend):
    torch.compiler.reset()
    compiled = torch.compile(function, backend=backend, fullgraph=True, dynamic=True)
    for n, (x, *rest) in enumerate(calls):
        with torch.compiler.set_stance("fail_on_recompile" if n else "default"):
            results = [f(x.requires_grad_(), *rest) for f in (compiled, function)]
        torch.testing.assert_close(*results)
        torch.testing.assert_close(*(torch.autograd.grad(y.sin().sum(), x) for y in results))


@pytest.mark.parametrize("module", [F, H])
def test_a_factor_from_dynamic_sizes_takes_one_graph(module, device):
    def resize(x, like):
        return module.interpolate(x, scale_factor=like.size(0) / x.size(2), mode="linear")

    sizes = [(7 + n, 32 + 3 * n * (-1) ** n) for n in range(10)]
    calls = [(torch.rand(2, 3, a, device=device), torch.empty(b)) for a, b in sizes]
    with halokern.patch():
        assert_one_graph_serves(resize, calls, "inductor" if module is F else "aot_eager")


def test_a_changing_window_takes_one_graph(device):
    def resize(x, start, stop):
        window = [(start, stop)]
        loss = H.interpolate_cross_entropy(x, labels, window=window)
        return H.interpolate(x, 9, mode="linear", window=window) + loss

    labels = torch.randint(3, (2, 11), device=device)
    calls = [(torch.rand(2, 3, 20, device=device), 0.3 + n / 2, 12.1 + n / 3) for n in range(10)]
    assert_one_graph_serves(resize, calls, "inductor")


@pytest.mark.parametrize("module", [F, H])
def test_pytorch_serves_a_compiled_call_that_the_kernel_would_refuse(module, lenient, device):
    def program(many_axes, long):
        return module.silu(many_axes), module.interpolate(long, 3)

    one = torch.ones((), device=device)
    inputs = one.expand([1] * 17), one.expand(1, 1, 2, 1 << 20, 1 << 11)[:0]
    torch.compiler.reset()
    with halokern.patch("all"):
        outputs = torch.compile(program, backend="aot_eager", fullgraph=True)(*inputs)
    assert [y.shape for y in outputs] == [(1,) * 17, (0, 1, 3, 3, 3)]


@NEEDS_GPU
@pytest.mark.parametrize("gpu", ["old", "ROCm"])
def test_pytorch_serves_a_compiled_call_on_a_gpu_that_we_lack(gpu, lenient, monkeypatch):
    if gpu == "old":
        monkeypatch.setattr(support, "_why_unusable", lambda _: "compute capability 7.0")
    else:
        monkeypatch.setattr(support, "_IS_ROCM", True)
    torch.compiler.reset()
    with halokern.patch():
        linear = partial(F.interpolate, size=4, mode="linear")
        resize = torch.compile(lambda x: linear(x), backend="aot_eager", fullgraph=True)
        assert resize(torch.ones(1, 1, 2, device="cuda")).tolist() == [[[1] * 4]]
    calls = halokern.report()["interpolate"]
    assert calls.ran == 0 and calls.handed_over
