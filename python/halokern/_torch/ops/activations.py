"""The activations: what each keeps for its gradient, and PyTorch's rules for writing in place."""

from typing import Any

import torch
from torch import Tensor, is_grad_enabled
from torch.compiler import is_dynamo_compiling

from ..._arguments.hints import Approximate
from ..._generated.names import ACTIVATIONS
from ..._native.errors import Refusal
from ..internals import base_of, increment_versions, is_ordinary_view, saved_tensor_hooks
from ..portable import pointwise as portable
from ..rule import served
from ..stock import namesake
from ..strides import strides_in_order_of
from ..support import ORDINARY, sharding_for
from .curvatures import CURVATURES
from .gradients import Curved, Flat, Gradient, ThroughPyTorch
from .kernels import SCHEMAS, kernel
from .library import OPERATORS, define, operator_named
from .nodes import FromEither, FromRecord, FromSaved, FromSmallRecord, recorder

# A program may change in place whatever PyTorch's gradient does not read, so ours must not need it.
_PYTORCH_KEEPS_THE_RESULT = ("relu", "sigmoid", "tanh")
_PYTORCH_KEEPS_THE_RESULT_IN_PLACE = (*_PYTORCH_KEEPS_THE_RESULT, "leaky_relu", "elu")

# Up to this many elements, host time counts for more than the memory that a node holds.
_SMALL = 4096
_CHANNELS_LAST = {4: torch.channels_last, 5: torch.channels_last_3d}


def is_dense(input: Tensor) -> bool:
    """Only then is a mask fast on a GPU, or in place."""
    return input.is_contiguous() or input.is_contiguous(
        memory_format=_CHANNELS_LAST.get(input.dim(), torch.contiguous_format)
    )


def _pays_to_mask(input: Tensor) -> bool:
    """The CPU packs a view for a mask. Without one, it takes a wide crop's rows as they lie."""
    if not input.is_cpu:
        return is_dense(input)
    if type(input) not in ORDINARY or input.is_contiguous():
        return True
    return input.stride(-1) != 1 or not 96 <= input.size(-1) < input.stride(-2)


def _strides_of(output: Tensor) -> tuple[int, ...]:
    """A compiler may read a symbolic stride off a tensor that it then lays out anew, so there they
    are worked out from the lengths."""
    if type(output) in ORDINARY:
        return output.stride()
    return strides_in_order_of(output, output.shape)


def _is_recorded(input: Tensor) -> bool:
    """Whether autograd records a write to `input`. If it forbids one, this raises its error."""
    recorded = input.requires_grad and is_grad_enabled()
    if not recorded:
        doubtful = input.is_inference() and not torch.is_inference_mode_enabled()
    elif (base := base_of(input)) is None:
        doubtful = input.is_leaf
    else:
        doubtful = base.is_leaf or not is_ordinary_view(input)
    if doubtful:
        input.copy_(input)
    return recorded


def _gradient(name: str) -> Gradient:
    gradient, activation = Gradient(name), name.partition("_backward")[0]
    if name in CURVATURES:
        gradient = Curved(name, CURVATURES[name])
    elif f"{activation}_with_mask" in SCHEMAS or activation == "hardsigmoid":
        gradient = Flat(name)
    elif name.endswith("_backward") and (theirs := namesake(activation)):
        gradient = ThroughPyTorch(name, theirs)
    define(name, gradient)
    return gradient


class Recording:
    """Two kernels, out of place and in place, that also write a record for the gradient."""

    def __init__(self, name: str, backward: str) -> None:
        self.kernel, self.kernel_in_place = kernel(name), kernel(f"{name}_")
        self.gradient = _gradient(backward)
        self.is_mask = name.endswith("_with_mask")
        operator = name.removesuffix("_with_mask")
        self.from_record = recorder(FromRecord, operator)
        self.from_small_record = recorder(FromSmallRecord, operator)
        self.from_saved = recorder(FromSaved, operator)
        define(name, self.forward)
        define(f"{name}_", self.in_place)

    def attach(self, input: Tensor, output: Tensor, record: Tensor, options: Any) -> None:
        rule = self.gradient, (_strides_of(output), *options) if self.is_mask else ()
        is_small = self.is_mask and type(input) in ORDINARY and input.numel() <= _SMALL
        if is_small and not saved_tensor_hooks(False):
            self.from_small_record(input, (output, record, rule))
        elif output is not input or base_of(input) is None:
            self.from_record(input, (output, record, rule))
        else:  # a node that writes to a view may have no second output, so the anchor is made here
            anchored = self.gradient.anchored(input[None][:0].clone())
            self.from_saved(input, (input, (record,), (anchored, rule[1])))

    def forward(self, input: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
        output, record = self.kernel(input, *options)
        if input.requires_grad and is_grad_enabled():
            self.attach(input, output, record, options)
        return output, record

    def in_place(self, input: Tensor, *options: Any) -> Tensor:
        recorded = _is_recorded(input)
        record = self.kernel_in_place(input, *options)
        if recorded:
            self.attach(input, input, record, options)
        else:
            increment_versions((input,))
        return record


class _Activation:
    def __init__(self, name: str) -> None:
        self.kernel, self.kernel_in_place = kernel(name), kernel(f"{name}_")
        self.gradient = _gradient(f"{name}_backward")
        from_result = f"{name}_backward_from_result"
        self.of_result = _gradient(from_result) if from_result in SCHEMAS else None
        self.masked = (
            Recording(f"{name}_with_mask", f"{name}_backward_from_mask")
            if f"{name}_with_mask" in SCHEMAS
            else None
        )
        self.input_may_change = name in _PYTORCH_KEEPS_THE_RESULT
        self.result_stays_in_place = name in _PYTORCH_KEEPS_THE_RESULT_IN_PLACE
        self.either = self.gradient, self.of_result
        self.from_saved = recorder(FromSaved, name)
        self.from_either = recorder(FromEither, name)
        define(name, self.forward)
        define(f"{name}_", self.in_place)

    def forward(self, input: Tensor, *options: float) -> Tensor:
        if not (input.requires_grad and is_grad_enabled()):
            return self.kernel(input, *options)
        if (masked := self.masked) and _pays_to_mask(input):
            output, mask = masked.kernel(input, *options)
            masked.attach(input, output, mask, options)
            return output
        output, kept = self.kernel(input, *options), input
        if self.input_may_change and self.masked:  # the result tells as much as the input
            return self.from_saved(input, (output, (output,), (self.of_result, options)))
        if self.input_may_change:
            if type(input) in ORDINARY and not saved_tensor_hooks(False):
                return self.from_either(input, (output, self.either))[0]
            kept = input.clone()  # hooks hide a change, and a compiler removes the copy
        return self.from_saved(input, (output, (kept,), (self.gradient, options)))

    def in_place(self, input: Tensor, *options: float) -> None:
        if not _is_recorded(input):
            self.kernel_in_place(input, *options)
            increment_versions((input,))
        elif (masked := self.masked) and is_dense(input):
            masked.attach(input, input, masked.kernel_in_place(input, *options), options)
        elif self.result_stays_in_place:
            self.kernel_in_place(input, *options)
            self.from_saved(input, (input, (input,), (self.of_result, options)))
        else:
            kept = input.clone()
            self.kernel_in_place(input, *options)
            self.from_saved(input, (input, (kept,), (self.gradient, options)))


for _name in ACTIVATIONS:
    _Activation(_name)


def activation(name: str, input: Tensor, inplace: bool, *options: float) -> Tensor:
    if type(input) in ORDINARY and not is_dynamo_compiling():
        if not inplace:
            return OPERATORS[name](input, *options)
        OPERATORS[name + "_"](input, *options)
        return input
    if inplace:  # a compiler removes these copies
        return input.copy_(activation(name, input.clone(), False, *options))
    if sharding := sharding_for(input):
        return sharding.on_shards(
            input, input.shape, (), lambda x: operator_named(name)(x, *options)
        )
    return operator_named(name)(input, *options)


@served(portable.gelu, scripted=portable.gelu)
def gelu(input: Tensor, approximate: Approximate = "none") -> Tensor:
    """input times the normal distribution function of input, or its approximation by "tanh"."""
    if approximate not in ("none", "tanh"):
        raise Refusal(f"halokern: approximate must be 'none' or 'tanh', got {approximate!r}")
    return activation("gelu" if approximate == "none" else "gelu_tanh", input, False)
