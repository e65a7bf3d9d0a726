"""What keeps our kernels from a tensor."""

from collections.abc import Callable, Container
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _is_torch_function_mode_enabled,
    _len_torch_dispatch_stack,
)
from torch._guards import CompileContext
from torch._subclasses.fake_tensor import FakeTensor
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling, is_exporting
from torch.overrides import _get_current_function_mode_stack
from torch.utils._device import DeviceContext

F = TypeVar("F", bound=Callable[..., Any])

ORDINARY = (Tensor, torch.nn.Parameter)
FLOATS = frozenset({torch.float16, torch.bfloat16, torch.float32, torch.float64})
REALS = FLOATS | {torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
OTHER_TYPE = "the kernel takes other types, got "


def while_tracing(function: F) -> F:
    """Dynamo runs such a function once, as it traces, and keeps it out of the graph.

    This is torch.compiler.assume_constant_result, without the seconds that importing Dynamo takes.
    """
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


@while_tracing
def _is_exporting() -> bool:
    """Left to Dynamo, older versions of PyTorch say yes under torch.compile too."""
    return is_exporting()


def is_eager(tensor: Tensor) -> bool:
    """Whether this is a tensor with memory, and no stand-in for one."""
    return type(tensor) in ORDINARY and not is_dynamo_compiling()


def is_compiling() -> bool:
    """Whether torch.compile is tracing: the bytecode, or the functions that Dynamo left whole."""
    return is_dynamo_compiling() or CompileContext.try_get() is not None


def is_transformed() -> bool:
    return _are_functorch_transforms_active() or forward_ad._current_level >= 0


def sharding_for(tensor: Tensor) -> Any:
    """The sharding rules if this is a DTensor. Importing them is slow, so it waits until then."""
    if type(tensor).__name__ != "DTensor":
        return None
    from . import _sharding

    return _sharding


def other_type(tensor: Tensor) -> str:
    return OTHER_TYPE + str(tensor.dtype).removeprefix("torch.")


def _stand_in_obstacle(tensor: Any) -> str | None:
    if _is_exporting():
        return "torch.export"
    kind = type(tensor)
    if kind in ORDINARY or kind.__name__ == "DTensor":
        return None
    if kind in (FakeTensor, FunctionalTensor) and is_compiling():
        return None
    return f"an argument of class {kind.__name__}"


def obstacle(tensor: Any, types: Container[torch.dtype] = FLOATS) -> str | None:
    """Why only PyTorch can work on this tensor here and now, if that is so."""
    if type(tensor) not in ORDINARY or is_dynamo_compiling():
        if reason := _stand_in_obstacle(tensor):
            return reason
    elif _get_tracing_state():
        return "torch.jit.trace"
    elif _len_torch_dispatch_stack():
        return "a dispatch mode, as of make_fx"
    elif _is_torch_function_mode_enabled() and any(
        type(mode) is not DeviceContext for mode in _get_current_function_mode_stack()
    ):
        return "a torch function mode"

    if _are_functorch_transforms_active():
        return "a transform of torch.func"
    if forward_ad._current_level >= 0:
        return "forward-mode differentiation"
    if tensor.dtype not in types:
        return other_type(tensor)
    if not (tensor.is_cuda or tensor.is_cpu):
        return f"the device {tensor.device.type}"
    if tensor.is_nested:
        return "a nested tensor"
    if tensor.layout != torch.strided:
        return f"the layout {tensor.layout}"
    return None
