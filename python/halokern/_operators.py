"""The kernels with their derivatives: what each call keeps for its gradient, and PyTorch's rules
for writing in place. OPERATORS has them under their names in torch.ops.halokern."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, is_grad_enabled

from ._curvatures import CURVATURES
from ._gradients import Curved, Flat, Gradient, OfLoss, OfOnnxResize, Transposed
from ._internals import increment_versions, is_ordinary_view, saved_tensor_hooks
from ._kernels import ACTIVATIONS, FROM_RESULT, WITH_MASK, kernel
from ._logit_operators import LOGIT_OPERATORS
from ._nodes import FromEither, FromOperands, FromRecord, FromSaved, FromSmallRecord, recorder
from ._obstacles import ORDINARY

OPERATORS: dict[str, Callable[..., Any]] = {}

# A program may change in place whatever PyTorch's gradient does not read, so ours must not need it.
_PYTORCH_KEEPS_THE_RESULT = ("relu", "sigmoid", "tanh")
_PYTORCH_KEEPS_THE_RESULT_IN_PLACE = (*_PYTORCH_KEEPS_THE_RESULT, "leaky_relu", "elu")

# Up to this many elements, host time counts for more than the memory that a node holds.
_SMALL = 4096
_FLAT = (*WITH_MASK, "hardsigmoid")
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


def _is_recorded(input: Tensor) -> bool:
    """Whether autograd records a write to `input`. If it forbids one, this raises its error."""
    recorded = input.requires_grad and is_grad_enabled()
    if not recorded:
        doubtful = input.is_inference() and not torch.is_inference_mode_enabled()
    elif (base := input._base) is None:
        doubtful = input.is_leaf
    else:
        doubtful = base.is_leaf or not is_ordinary_view(input)
    if doubtful:
        input.copy_(input)
    return recorded


def _gradient(name: str) -> Gradient:
    gradient: Gradient
    if name in CURVATURES:
        gradient = Curved(name, CURVATURES[name])
    else:
        gradient = Flat(name) if name.partition("_backward")[0] in _FLAT else Gradient(name)
    OPERATORS[name] = gradient
    return gradient


class _Recording:
    """Two kernels, out of place and in place, that also write a record for the gradient."""

    def __init__(self, name: str, backward: str) -> None:
        self.kernel, self.kernel_in_place = kernel(name), kernel(f"{name}_")
        self.gradient = _gradient(backward)
        self.is_mask = name.endswith("_with_mask")
        operator = name.removesuffix("_with_mask")
        self.from_record = recorder(FromRecord, operator)
        self.from_small_record = recorder(FromSmallRecord, operator)
        self.from_saved = recorder(FromSaved, operator)
        OPERATORS.update({name: self.forward, f"{name}_": self.in_place})

    def attach(self, input: Tensor, output: Tensor, record: Tensor, options: Any) -> None:
        rule = self.gradient, (output.stride(), *options) if self.is_mask else ()
        is_small = self.is_mask and type(input) in ORDINARY and input.numel() <= _SMALL
        if is_small and not saved_tensor_hooks(False):
            self.from_small_record(input, (output, record, rule))
        elif output is not input or input._base is None:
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
        self.of_result = _gradient(f"{name}_backward_from_result") if name in FROM_RESULT else None
        self.masked = (
            _Recording(f"{name}_with_mask", f"{name}_backward_from_mask")
            if name in WITH_MASK
            else None
        )
        self.input_may_change = name in _PYTORCH_KEEPS_THE_RESULT
        self.result_stays_in_place = name in _PYTORCH_KEEPS_THE_RESULT_IN_PLACE
        self.either = self.gradient, self.of_result, name in _FLAT
        self.from_saved = recorder(FromSaved, name)
        self.from_either = recorder(FromEither, name)
        OPERATORS.update({name: self.forward, f"{name}_": self.in_place})

    def forward(self, input: Tensor, *options: float) -> Tensor:
        if not (input.requires_grad and is_grad_enabled()):
            return self.kernel(input, *options)
        if (masked := self.masked) and _pays_to_mask(input):
            output, mask = masked.kernel(input, *options)
            masked.attach(input, output, mask, options)
            return output
        output, kept = self.kernel(input, *options), input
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


_bce, _bce_gradient = kernel("bce"), OfLoss("bce_backward")
_record_bce = recorder(FromOperands, "bce")


def _loss(
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    pos_weight: Tensor | None,
    logits: bool,
    reduction: int,
    widen: bool,
) -> Tensor:
    output = _bce(input, target, weight, pos_weight, logits, reduction, widen)
    if not is_grad_enabled():
        return output
    if (weight is not None and weight.requires_grad) or (
        pos_weight is not None and pos_weight.requires_grad
    ):
        raise RuntimeError("halokern: the kernel has no gradient for weight or pos_weight")
    if input.requires_grad or target.requires_grad:
        _record_bce(
            input, target, (output, (weight, pos_weight), (_bce_gradient, (logits, reduction)))
        )
    return output


def _resize(gradient: Transposed) -> Callable[..., Tensor]:
    record = recorder(FromSaved, gradient.name)

    def resize(input: Tensor, size: list[int], *options: Any) -> Tensor:
        output = gradient.kernel(input, size, *options)
        if input.requires_grad and is_grad_enabled():
            reverse = gradient.transposed(input.shape[gradient.first_sized_axis :], *options)
            record(input, (output, (), (gradient, reverse)))
        return output

    return resize


for _name in ACTIVATIONS:
    _Activation(_name)
_Recording("rrelu", "rrelu_backward")
_Recording("rrelu_with_mask", "rrelu_backward_from_mask")
OPERATORS.update(LOGIT_OPERATORS, bce=_loss, bce_backward=_bce_gradient)
for _each in (Transposed("resample"), Transposed("resample_by_axis"), OfOnnxResize("onnx_resize")):
    OPERATORS[_each.name] = _resize(_each)
