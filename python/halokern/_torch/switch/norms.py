"""PyTorch's conventions for the norms. Their layout follows the input's in ways that differ by
operator, device and release, so the rehearsal's tensor has the very order of the input's axes."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ..._generated import arguments
from ..._native.results import dense_strides
from ..internals import while_tracing, without_dispatch_modes
from ..ops import norms
from ..portable.norms import then_activated
from ..rule import BadForPyTorch, Function, Route
from ..stock import namesake
from ..support import is_eager
from .rehearsals import REFUSED, rehearse, setting_of, with_strides

NAMES = ("group_norm", "instance_norm", "batch_norm")
Ints = Sequence[int]
# In a miniature, the stride of an axis of one that reaches past the tensor. A result may keep it.
_SPARE = 1 << 20


def _miniature(shape: Ints, strides: Ints) -> tuple[Ints, Ints]:
    """The same layout, with no axis longer than 2."""
    long = [(n, stride) for n, stride in zip(shape, strides, strict=True) if n > 1]
    tiny = []
    has_gaps = any(step != math.prod([n for n, s in long if s < step]) for _, step in long)
    for step in strides:
        place = (2 if has_gaps else 1) << len([s for _, s in long if s < step])
        is_spare = not has_gaps and step > math.prod(shape) > 0  # as in a slice of one image
        tiny.append(0 if step == 0 else _SPARE if is_spare else place)
    return tuple(2 if n > 1 else 1 if n == 1 else 0 for n in shape), tuple(tiny)


def _full_size(tiny: Ints, shape: Ints) -> Ints:
    """The strides of a dense tensor with the layout of a miniature."""
    long = [(n, stride) for n, stride in zip(shape, tiny, strict=True) if n > 1]
    return tuple(math.prod([n for n, s in long if s < step]) for step in tiny)


@functools.lru_cache(maxsize=512)
def _rehearsal(
    name: str, setting: Any, layout: Any, dtypes: Any, own: Any, eps: float
) -> tuple[torch.dtype, Ints] | None:
    """The result's type and strides. `dtypes` are those of the call's tensors, in order."""
    with without_dispatch_modes():
        input = torch.ones(2 << len(layout[0]) + 1, dtype=dtypes[0], device=setting[0])
        others = [dtype and input.new_ones(layout[0][1], dtype=dtype) for dtype in dtypes[1:]]
        given = (own, *others) if name == "group_norm" else (*others, own)
        result = rehearse(name, input.as_strided(*layout), *given, eps=eps)
    return None if result is None else (result.dtype, result.stride())


@while_tracing
def _traced_rehearsal(*key: Any) -> tuple[torch.dtype, Ints] | None:
    return _rehearsal(*key)


def _format(
    rehearsal: Function, name: str, setting: Any, shape: Ints, strides: Ints, *rest: Any
) -> tuple[norms.Format, Ints]:
    found = rehearsal(name, setting, _miniature(shape, strides), *rest) if len(shape) > 1 else None
    if found is None:
        raise BadForPyTorch(REFUSED)
    full = tuple(
        given if tiny == _SPARE else dense
        for tiny, given, dense in zip(found[1], strides, _full_size(found[1], shape), strict=True)
    )
    is_last = all(
        n <= 1 or a == b for n, a, b in zip(shape, full, dense_strides(shape, True), strict=True)
    )
    return (found[0], bool(is_last)), full


_known_format = functools.lru_cache(maxsize=2048)(functools.partial(_format, _rehearsal))


def _following(name: str, keep_format: bool) -> Function:
    ours = getattr(norms, name)

    def run(a: Any, own: Any, *tensors: Any) -> Tensor:
        input, dtypes = a.input, []
        for each in (input, *tensors):
            if not (each is None or isinstance(each, Tensor)):
                raise BadForPyTorch(REFUSED)
            dtypes.append(None if each is None else each.dtype)
        sign = 1.0 if a.eps > 0 else 0.0 if a.eps == 0 else -1.0
        setting = *setting_of(input), torch.backends.cudnn.enabled
        key = name, setting, input.shape, input.stride(), tuple(dtypes), own, sign
        format, strides = (
            _known_format(*key) if is_eager(input) else _format(_traced_rehearsal, *key)
        )
        return ours(a) if keep_format else with_strides(ours(a, format), strides)

    def group_norm(
        input: Tensor,
        num_groups: int,
        weight: Any = None,
        bias: Any = None,
        eps: float = 1e-5,
        *,
        activation: Any = None,
        residual: Any = None,
    ) -> Tensor:
        a = arguments.GroupNorm(input, num_groups, weight, bias, eps, activation, residual)
        is_each = input.dim() > 1 and num_groups > 1 and num_groups == input.size(1)
        return run(a, 2 if is_each else 1, weight, bias)

    def instance_norm(
        input: Tensor,
        running_mean: Any = None,
        running_var: Any = None,
        weight: Any = None,
        bias: Any = None,
        use_input_stats: bool = True,
        momentum: float = 0.1,
        eps: float = 1e-5,
        *,
        activation: Any = None,
        residual: Any = None,
    ) -> Tensor:
        tensors = running_mean, running_var, weight, bias
        given = input, *tensors, use_input_stats, momentum, eps, activation, residual
        return run(arguments.InstanceNorm(*given), use_input_stats, *tensors)

    def batch_norm(
        input: Tensor,
        running_mean: Any,
        running_var: Any,
        weight: Any = None,
        bias: Any = None,
        training: bool = False,
        momentum: float = 0.1,
        eps: float = 1e-5,
        *,
        activation: Any = None,
        residual: Any = None,
    ) -> Tensor:
        tensors = running_mean, running_var, weight, bias
        given = input, *tensors, training, momentum, eps, activation, residual
        return run(arguments.BatchNorm(*given), training, *tensors)

    functions: list[Function] = [group_norm, instance_norm, batch_norm]
    return functions[NAMES.index(name)]


def as_pytorch(name: str, route: Route, keep_format: bool) -> Route:
    """A converted module may pass an activation and a residual."""
    stock = namesake(name)

    def theirs(
        input: Any, *args: Any, activation: Any = None, residual: Any = None, **kwargs: Any
    ) -> Any:
        if activation is None and residual is None:
            return stock(input, *args, **kwargs)
        return then_activated(lambda: stock(input, *args, **kwargs), input, activation, residual)

    return dataclasses.replace(
        route, ours=_following(name, keep_format), theirs=theirs, switched=True
    )
