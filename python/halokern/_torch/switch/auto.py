"""Where ops="auto" leaves a call to PyTorch. docs/performance.md has the figures behind it.

A choice may depend on the operator, the device, the type and the shape. It depends on the need for
a gradient only where the two kernels give the same bits.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ..._arguments.resizes import NEAREST
from ..._generated.names import MODULES
from ..ops.activations import is_dense
from ..ops.kernels import is_plain
from ..ops.pooling import POOLS
from ..report import CALLS
from ..rule import Function, Reason
from ..stock import unpatched
from ..support import is_compiling, is_eager, is_fixed
from ..targets import why_not_of_pixels

_FUSED = "the compiler fuses PyTorch's"
_TIE = "PyTorch's is as fast"
_SMALL = "the tensor is too small to gain"
_ATOMICS = "PyTorch's gradient, which does not repeat, is faster"
_LARGE_ON_THE_CPU, _LARGE_ON_CUDA = 16 << 20, 256 << 20  # bytes
_NEAREST_ON_CUDA = 4 << 20  # elements
_SAMPLES_ON_THE_CPU, _POINTS_ON_THE_CPU = 1 << 16, 32  # of the result, and of one of its images
_SAMPLES_ON_CUDA, _MANY_CHANNELS, _ACROSS_A_LIST = 4 << 20, 16, 16
# The least that a norm gains on: in bytes, and for a plane in elements.
_NORM_ON_THE_CPU, _PLANE_ON_THE_CPU = 1 << 20, 256
_NORMS_ON_CUDA, _PLANE_ON_CUDA = (
    {"group_norm": 4 << 20, "instance_norm": 4 << 20, "batch_norm": 64 << 20},
    64,
)


def _pointwise(*, cpu: bool, cuda_in_16_bits: bool = False, cuda: bool = False) -> Reason:
    """The arguments say where our kernel wins."""

    def no_gain(input: Tensor, *_: Any, **__: Any) -> str | None:
        if not is_eager(input) and is_compiling():
            return _FUSED
        if input.is_cuda:
            return None if cuda or (cuda_in_16_bits and input.element_size() == 2) else _TIE
        return None if cpu else _TIE

    return no_gain


_nowhere = _pointwise(cpu=False)
_on_the_cpu = _pointwise(cpu=True)
_mostly = _pointwise(cpu=True, cuda_in_16_bits=True)
_everywhere = _pointwise(cpu=True, cuda=True)


def _masked(*, cuda: bool) -> Reason:
    """A mask saves the gradient one pass over memory, which must outweigh the host's time.

    Only kernels with PyTorch's very bits may choose so. On CUDA, its relu(-0) is +0 and ours -0.
    """

    def no_gain(input: Tensor, *_: Any, **__: Any) -> str | None:
        if not is_eager(input):
            return _FUSED if is_compiling() else _TIE
        on_cuda = input.is_cuda
        if (on_cuda and not cuda) or not (input.requires_grad and torch.is_grad_enabled()):
            return _TIE
        if input.nbytes < (_LARGE_ON_CUDA if on_cuda else _LARGE_ON_THE_CPU):
            return _SMALL
        return None if is_dense(input) and (on_cuda or input.element_size() > 2) else _TIE

    return no_gain


def _gelu(input: Tensor, approximate: str = "none", **_: Any) -> str | None:
    return (_on_the_cpu if approximate == "tanh" else _nowhere)(input)


def _rrelu(
    input: Tensor, lower: Any = None, upper: Any = None, training: Any = False, *_: Any, **__: Any
) -> str | None:
    return (_everywhere if training else _nowhere)(input)


def _probabilities(
    input: Tensor, target: Any, weight: Any = None, *options: Any, **named: Any
) -> str | None:
    """Unless the loss is a plain sum or mean, finding a value out of range takes another pass."""
    is_plain_sum = weight is None and "none" not in (*options, named.get("reduction"))
    return (_mostly if is_plain_sum else _on_the_cpu)(input)


def _bytes_on_the_cpu(input: Tensor, *_: Any, **__: Any) -> str | None:
    return _TIE if input.dtype == torch.uint8 and input.is_cpu else None


def _interpolate(
    input: Tensor,
    size: Any = None,
    scale_factor: Any = None,
    mode: Any = "nearest",
    *_: Any,
    **__: Any,
) -> str | None:
    """PyTorch's nearest modes are quick enough on CUDA that the host's time decides a small one."""
    if input.is_cpu or mode not in NEAREST or torch.are_deterministic_algorithms_enabled():
        return _bytes_on_the_cpu(input)
    given = scale_factor if size is None else size
    axes = given if isinstance(given, (list, tuple)) else [given] * (input.dim() - 2)
    count = math.prod(axes) * math.prod(input.shape if size is None else input.shape[:2])
    is_known = is_eager(input) or (is_fixed(count) and is_fixed(input.numel()))
    return _SMALL if is_known and max(count, input.numel()) < _NEAREST_ON_CUDA else None


def _pool(input: Tensor, output_size: Any = None) -> str | None:
    """PyTorch pools to one pixel by a mean, which is as fast and has the same bits on every run."""
    sizes = output_size if isinstance(output_size, (list, tuple)) else [output_size]
    if all(n == 1 for n in sizes):
        return _TIE
    is_fused = not is_eager(input) and is_compiling()
    return _FUSED if is_fused and not torch.are_deterministic_algorithms_enabled() else None


def _cross_entropy(input: Tensor, target: Any = None, *_: Any, **__: Any) -> str | None:
    return why_not_of_pixels(input, target)


def _sampling_on_cuda(input: Tensor, size: tuple[int, ...], mode: Any) -> str | None:
    """In float32, sums in fixed point cost twice the memory of PyTorch's. They lose on smooth warps
    of planes, and win where PyTorch's atomics are scattered."""
    if math.prod((*input.shape[:2], *size)) < _SAMPLES_ON_CUDA:
        return _SMALL
    is_narrow = input.element_size() == 2 and not torch.is_autocast_enabled()
    is_list = math.prod(size) <= _ACROSS_A_LIST * max(size, default=1)
    has_vectors = input.stride(1) == 1 and input.size(1) >= _MANY_CHANNELS
    return None if is_narrow or is_list or has_vectors or mode == "bicubic" else _ATOMICS


def _grid_sample(
    input: Tensor, grid: Any = None, mode: Any = None, *_: Any, **__: Any
) -> str | None:
    """On CUDA, PyTorch has no gradient for deterministic mode."""
    if input.is_cuda and torch.are_deterministic_algorithms_enabled():
        return None
    if not is_eager(input):
        return _FUSED if is_compiling() else _TIE
    size = tuple(getattr(grid, "shape", ())[1:-1])
    if input.is_cuda and input.dim() > 2:
        return _sampling_on_cuda(input, size, mode)
    points = math.prod(size)
    is_small = (
        points < _POINTS_ON_THE_CPU or points * math.prod(input.shape[:2]) < _SAMPLES_ON_THE_CPU
    )
    # In 16 bits, PyTorch's positions are so coarse that a choice by size would change the picture.
    return _SMALL if is_small and input.element_size() > 2 else None


def _norm(name: str) -> Reason:
    def no_gain(input: Tensor, *args: Any, **named: Any) -> str | None:
        if not is_eager(input):
            return _FUSED if is_compiling() else _TIE
        if input.nbytes < (_NORMS_ON_CUDA[name] if input.is_cuda else _NORM_ON_THE_CPU):
            return _SMALL
        plane, is_fused = math.prod(input.shape[2:]), named.get("activation") is not None
        if name == "batch_norm":
            trains = args[4] if len(args) > 4 else named.get("training")
            wins_alone = trains and (input.is_cuda or input.is_contiguous())
        else:
            wins_alone = input.is_cuda or name == "instance_norm"
        shortest = (
            _PLANE_ON_THE_CPU if input.is_cpu else 0 if name == "batch_norm" else _PLANE_ON_CUDA
        )
        return None if plane >= shortest and (wins_alone or is_fused) else _TIE

    return no_gain


_masked_on_the_cpu = _masked(cuda=False)

NO_GAIN: dict[str, Reason] = dict.fromkeys(MODULES, _nowhere) | {
    "leaky_relu": _masked(cuda=True),
    "rrelu": _rrelu,
    "relu": _masked_on_the_cpu,
    "elu": _on_the_cpu,
    "softplus": _mostly,
    "silu": _on_the_cpu,
    "gelu": _gelu,
    "mish": _mostly,
    "binary_cross_entropy": _probabilities,
    "binary_cross_entropy_with_logits": _everywhere,
    "cross_entropy": _cross_entropy,
    "interpolate": _interpolate,
    "grid_sample": _grid_sample,
    **dict.fromkeys(POOLS, _pool),
    **{name: _norm(name) for name in _NORMS_ON_CUDA},
}

# These are no calls of ours, whatever `ops` says.
ALWAYS_LEFT: dict[str, Reason] = {"cross_entropy": _cross_entropy}
# A resize is then ours whatever its size, so that its type is too.
NO_GAIN_KEEPING_FORMAT = NO_GAIN | {"interpolate": _bytes_on_the_cpu}

# Each in-place call that is left to PyTorch goes on to one of these built-ins.
NEVER_TAKEN = ("relu_", "hardtanh_", "leaky_relu_")
# The bytes below which each is left on CUDA. These have no built-in behind them that is redirected.
LEFT_ON_CUDA: dict[str, float] = {
    **{operator: math.inf for operator, no_gain in NO_GAIN.items() if no_gain is _nowhere},
    **dict.fromkeys(("relu", "silu"), math.inf),
    **_NORMS_ON_CUDA,
}


def leaving_cuda_at_once(name: str, target: Function) -> Function:
    """Saves a model that waits on the host the way through the rule, for a choice that is known."""
    calls, theirs, limit = CALLS[name], unpatched(name), LEFT_ON_CUDA[name]
    reason = _TIE if limit == math.inf else _SMALL

    def call(input: Any, *args: Any, **kwargs: Any) -> Any:
        is_known = not is_dynamo_compiling() and is_plain(input) and input.is_cuda
        if is_known and (reason is _TIE or (input.nbytes < limit and not kwargs)):
            calls.left[reason] += 1
            return theirs(input, *args, **kwargs)
        return target(input, *args, **kwargs)

    return call
