"""The norms. Their node keeps the input, two numbers a group, and a residual that is activated."""

from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.autograd import Function
from torch.compiler import is_dynamo_compiling

from ..._arguments.norms import NAMES, read_activation
from ..._arguments.values import real, whole
from ..._generated import arguments
from ..._native.errors import Refusal
from ..._native.results import has_channels_last
from .. import support
from ..portable import norms as portable
from ..rule import count_handed_over, in_pytorch
from ..support import is_eager, is_transformed, sharding_for
from .kernels import TYPE_CODES, is_plain, kernel
from .library import define, floats, operator_named
from .nodes import recorder

# The result's type, and whether its channels are last.
Format = tuple[torch.dtype, bool]
# No norm within these meets a limit of docs/api.md.
_SAFE_CHANNELS, _SAFE_PLANES, _SAFE_CHANNEL = 10**6, 2 * 10**7, 10**9


class _Node(Function):
    @staticmethod
    def forward(
        ctx: Any, input: Tensor, weight: Any, bias: Any, residual: Any, step: Any
    ) -> Tensor:
        output, ctx.kept, ctx.rule = step
        return output

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        norm, is_last, options = ctx.rule
        kept, needed = ctx.saved_tensors, ctx.needs_input_grad[:4]
        if is_grad_enabled() or is_transformed():
            found = norm.gradients_in_pytorch(grad, kept, needed, options)
        else:
            input, weight, bias, residual, statistics = kept
            dtype = (weight if needed[1] else bias if needed[2] else input).dtype
            wanted = TYPE_CODES[dtype], is_last, needed[1] or needed[2], residual is not None
            found = norm.gradients(grad, input, statistics, *wanted, *kept[1:4], *options)
        found = *found[:3], grad if kept[3] is None else found[3]
        return *(
            each if is_needed else None for each, is_needed in zip(found, needed, strict=True)
        ), None


class _Norm:
    """Its options are num_groups or a flag, and then eps, the activation and its own options."""

    def __init__(self, name: str) -> None:
        self.name, self.kernel, self.gradients = name, kernel(name), kernel(f"{name}_backward")
        self.record = recorder(_Node, name)
        self.running = 0 if name == "group_norm" else 2  # the tensors before the weight
        define(name, self.forward)

    def forward(self, input: Tensor, dtype: int, is_last: bool, *rest: Any) -> Any:
        weight, bias, residual, own = rest[self.running : self.running + 4]
        operands = input, weight, bias, residual
        if not is_grad_enabled():
            return self.kernel(input, dtype, is_last, *rest)
        if any(each is not None and each.requires_grad for each in rest[: self.running]):
            raise Refusal("halokern: the running statistics have no gradient")
        output, statistics = self.kernel(input, dtype, is_last, *rest)
        if any(each is not None and each.requires_grad for each in operands):
            kept = input, weight, bias, residual if rest[-2] else None, statistics
            self.record(*operands, (output, kept, (self, is_last, (own, *rest[-3:]))))
        return output, statistics

    def gradients_in_pytorch(self, grad: Tensor, kept: Any, needed: Any, options: Any) -> Any:
        """For a backward pass that builds a graph, or that runs under a transform."""
        count_handed_over(self.name, "a second derivative")
        (*operands, statistics), (own, eps, code, values) = kept, options
        values = values.tolist() if isinstance(values, Tensor) else values
        builds_graph = is_grad_enabled()
        with torch.enable_grad():
            # A view stands for each, as one may depend on another.
            operands = [each if each is None else each.view_as(each) for each in operands]
            input, weight, bias, residual = operands
            given: Any = input.to(grad.dtype), own, weight, bias
            if self.running:
                frozen = (
                    (None, None)
                    if own
                    else statistics.view(-1, 2)[: input.size(1)].t().contiguous()
                )
                given = given[0], *frozen, weight, bias, own, 0.0
            kind = getattr(arguments, self.name.title().replace("_", ""))
            packed = kind(*given, eps, (NAMES[code], *values), residual)
            output = in_pytorch(getattr(portable, self.name), (packed,), {})
        places = [i for i, each in enumerate(operands) if needed[i] and each is not None]
        wanted = [operands[i] for i in places]
        found = (
            torch.autograd.grad(output, wanted, grad, create_graph=builds_graph) if wanted else ()
        )
        return [found[places.index(i)] if i in places else None for i in range(4)]


for _name in ("group_norm", "instance_norm", "batch_norm"):
    _Norm(_name)


def unsupported(input: Tensor, *given: Any, **named: Any) -> str | None:
    is_traced = is_dynamo_compiling()
    for each in (input, *given, *named.values()):
        if not isinstance(each, Tensor) or (not is_traced and is_plain(each)):
            continue
        if reason := "a DTensor" if sharding_for(each) else support.unsupported(each):
            return reason
    return None


def _refuse_while_compiling(input: Tensor, residual: Any, *pairs: Any) -> None:
    """A compiled graph cannot hand a call over, so one that might be refused stays out of it."""
    if input.dim() < 2:
        raise Refusal("halokern: input must have the shape (N, C, spatial...)")
    images, channels = input.shape[:2]
    if (
        channels > _SAFE_CHANNELS
        or images * channels > _SAFE_PLANES
        or input.numel() > _SAFE_CHANNEL * channels
    ):
        raise Refusal("halokern: a compiled norm is near a limit")
    types = input.dtype, torch.promote_types(input.dtype, torch.float32)
    fits = residual is None or (residual.shape == input.shape and residual.dtype == input.dtype)
    for pair in pairs:
        given = [each for each in pair if each is not None]
        fits = fits and all(
            each.shape == (channels,) and each.dtype in types and each.dtype == given[0].dtype
            for each in given
        )
    if not fits:
        raise Refusal("halokern: a norm's tensors do not fit its input")


def _run(name: str, a: Any, format: Format | None, running: Any, *own: Any) -> Tensor:
    input, operands = a.input, (*running, a.weight, a.bias, a.residual)
    if not all(each is None or isinstance(each, Tensor) for each in operands):
        raise Refusal(f"halokern: {name} takes tensors for its parameters and its residual")
    if not is_eager(input):
        _refuse_while_compiling(input, a.residual, running, (a.weight, a.bias))
    dtype, is_last = format or (input.dtype, bool(has_channels_last(input.shape, input.stride())))
    code, values = read_activation(a.activation)
    options = *own, real(a.eps), code, *floats(values)
    return operator_named(name)(input, TYPE_CODES[dtype], is_last, *operands, *options)[0]


def group_norm(a: arguments.GroupNorm, format: Format | None = None) -> Tensor:
    return _run("group_norm", a, format, (), whole("num_groups", a.num_groups))


def instance_norm(a: arguments.InstanceNorm, format: Format | None = None) -> Tensor:
    running = a.running_mean, a.running_var
    return _run("instance_norm", a, format, running, bool(a.use_input_stats), real(a.momentum))


def batch_norm(a: arguments.BatchNorm, format: Format | None = None) -> Tensor:
    running = a.running_mean, a.running_var
    return _run("batch_norm", a, format, running, bool(a.training), real(a.momentum))
