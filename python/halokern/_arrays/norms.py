"""The norms, which update the caller's running statistics in place."""

import ctypes
from typing import Any

from .._arguments.norms import read_activation
from .._arguments.values import integers
from .._generated import arguments, options
from .._native.errors import BadType
from .._native.results import has_channels_last, laid_out
from .call import Call


def _updated(call: Call, name: str, array: Any) -> Any:
    if array is not None and not hasattr(array, "__dlpack__"):
        raise BadType(f"halokern: {name} is updated, so it must be an array, got {array!r}")
    return None if array is None else ctypes.pointer(call.loan.view(name, array, is_written=True))


def _running(call: Call, a: Any, updates: bool) -> tuple[Any, ...]:
    read = _updated if updates else Call.wide_pointer
    statistics = (read(call, name, getattr(a, name)) for name in ("running_mean", "running_var"))
    return updates, *statistics, a.momentum


def _norm(call: Call, name: str, kind: Any, a: Any, *own: Any) -> Any:
    x = call.input
    parameters = call.wide_pointer("weight", a.weight), call.wide_pointer("bias", a.bias)
    fused = call.pointer("residual", a.residual), *read_activation(a.activation)
    output = laid_out(x, x.dtype, has_channels_last(x.shape, x.strides))
    return call.run(name, (output, None), kind(*own, *parameters, a.eps, *fused))[0]


def group_norm(call: Call, a: arguments.GroupNorm) -> Any:
    groups = integers("num_groups", [a.num_groups])
    return _norm(call, "group_norm", options.GroupNormOptions, a, *groups)


def instance_norm(call: Call, a: arguments.InstanceNorm) -> Any:
    running = _running(call, a, bool(a.use_input_stats))
    return _norm(call, "instance_norm", options.InstanceNormOptions, a, *running)


def batch_norm(call: Call, a: arguments.BatchNorm) -> Any:
    running = _running(call, a, bool(a.training))
    return _norm(call, "batch_norm", options.BatchNormOptions, a, *running)
