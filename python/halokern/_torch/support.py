"""What keeps our kernels from a tensor."""

import math
from collections.abc import Callable, Container, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling, is_exporting

from .._native.c_api import call
from .._native.errors import BadValue, Refusal
from . import internals
from .internals import has_functorch_transform, is_forward_mode, is_past_dynamo, while_tracing

ORDINARY = (Tensor, torch.nn.Parameter)
FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
WIDE_UNSIGNED = frozenset({torch.uint16, torch.uint32, torch.uint64})
INTEGERS = WIDE_UNSIGNED | {torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
REALS = FLOATS | INTEGERS | {torch.bool}
OTHER_CLASS = "an argument of class "
OTHER_TYPE = "the kernel takes other types, got "

_IS_ROCM = torch.version.hip is not None
_MOST_AXES = 16
# No resize within these two meets a limit of docs/api.md.
_SAFE_LENGTH, _SAFE_COUNT = 1 << 25, 2_000_000_000


@while_tracing
def _is_exporting() -> bool:
    """Left to Dynamo, older versions of PyTorch say yes under torch.compile too."""
    return is_exporting()


def is_eager(tensor: Tensor) -> bool:
    """Whether this is a tensor with memory, and no stand-in for one."""
    return type(tensor) in ORDINARY and not is_dynamo_compiling()


def is_compiling() -> bool:
    """Whether torch.compile is tracing: the bytecode, or the functions that Dynamo left whole."""
    return is_dynamo_compiling() or is_past_dynamo()


def is_fixed(length: Any) -> bool:
    """Whether a length is a number, and not a tracer's or an exporter's variable."""
    from torch.fx.experimental.symbolic_shapes import has_static_value  # slow to import

    return not isinstance(length, Tensor) and has_static_value(length)


def is_transformed() -> bool:
    return has_functorch_transform() or is_forward_mode()


def sharding_for(tensor: Tensor) -> Any:
    """The sharding rules if this is a DTensor. Importing them is slow, so it waits until then."""
    if type(tensor).__name__ != "DTensor":
        return None
    from . import sharding

    return sharding


def other_type(tensor: Tensor) -> str:
    return OTHER_TYPE + str(tensor.dtype).removeprefix("torch.")


@cache
def _why_unusable(index: int) -> str | None:
    try:
        call("open_device", index)
    except RuntimeError as error:
        return str(error).removeprefix("halokern: open_device: ")
    return None


@while_tracing
def _gpu_unsupported(index: int) -> str | None:
    return "this PyTorch's GPU is not NVIDIA's" if _IS_ROCM else _why_unusable(index)


def _stand_in_unsupported(tensor: Any) -> str | None:
    if _is_exporting():
        return "torch.export"
    kind = type(tensor)
    if kind in ORDINARY or kind.__name__ == "DTensor":
        return None
    if kind.__name__ in ("FakeTensor", "FunctionalTensor") and is_compiling():
        return None
    return OTHER_CLASS + kind.__name__


def unsupported(tensor: Any, types: Container[torch.dtype] = FLOATS) -> str | None:
    """Why only PyTorch can work on this tensor here and now, if that is so."""
    if internals.MISSING:
        return f"this PyTorch lacks {internals.MISSING}"
    if type(tensor) not in ORDINARY or is_dynamo_compiling():
        if reason := _stand_in_unsupported(tensor):
            return reason
    elif torch.jit.is_tracing():  # type: ignore[attr-defined]
        return "torch.jit.trace"
    elif internals.has_observing_dispatch_mode():
        return "a dispatch mode, as of make_fx"
    elif internals.has_observing_function_mode():
        return "a torch function mode"

    if has_functorch_transform():
        return "a transform of torch.func"
    if is_forward_mode():
        return "forward-mode differentiation"
    if tensor.dtype not in types:
        return other_type(tensor)
    if not (tensor.is_cuda or tensor.is_cpu):
        return f"the device {tensor.device.type}"
    if tensor.is_nested:
        return "a nested tensor"
    if tensor.layout != torch.strided:
        return f"the layout {tensor.layout}"
    if tensor.dim() > _MOST_AXES:
        return f"a tensor can have at most {_MOST_AXES} axes"
    return _gpu_unsupported(tensor.get_device()) if tensor.is_cuda else None


@while_tracing
def _refusal_by(check: Callable[..., Any], *arguments: Any) -> str | None:
    try:
        check(*arguments)
    except Refusal as refusal:
        return f"{refusal}"
    return None


def check_natively(check: Callable[..., Any], *arguments: Any) -> None:
    """Runs a check that calls the library, which Dynamo cannot trace. No argument is a symbol."""
    if not is_dynamo_compiling():
        check(*arguments)
    elif message := _refusal_by(check, *arguments):
        raise BadValue(message)


def refuse_near_limits(
    input: Tensor, shape: Sequence[Any], *counts: Any, first_axis: int = 2
) -> None:
    """A compiled graph cannot hand a call over, so a resize that might be refused stays out of it.

    `shape` is the result's. `counts` are further numbers that have the usual limit.
    """
    if is_eager(input) or not is_compiling():
        return
    image = min(first_axis, 1)
    counts = (
        math.prod(input.shape[image:]),
        math.prod(shape[image:]),
        *input.stride()[image:],
        *counts,
    )
    is_long = any(n > _SAFE_LENGTH for n in (*input.shape[first_axis:], *shape[first_axis:]))
    if is_long or any(n > _SAFE_COUNT for n in counts):
        raise Refusal("halokern: a compiled resize is near a limit")
