"""Loads the kernels, which know nothing of autograd, and tells PyTorch their output shapes."""

import ctypes
from collections.abc import Callable, Sequence
from itertools import count, takewhile
from typing import Any

import torch
from torch import Tensor

from ._c_api import DTYPES, PATH
from ._shortcuts import open_shortcuts, shortcut

NONE, MEAN, SUM = range(3)

extension = ctypes.PyDLL(PATH)
extension.halokern_register.restype = ctypes.c_char_p

if _problem := extension.halokern_register(b"halokern_kernels"):
    raise ImportError(_problem.decode())

_operators = torch.ops.halokern_kernels


def _listed_by(function: Any) -> tuple[str, ...]:
    function.restype, function.argtypes = ctypes.c_char_p, [ctypes.c_size_t]
    return tuple(text.decode() for text in takewhile(bool, map(function, count())))


_SCHEMAS = {text.partition("(")[0]: text for text in _listed_by(extension.halokern_schema)}
ACTIVATIONS = _listed_by(extension.halokern_activation)
WITH_MASK = tuple(n for n in (*ACTIVATIONS, "rrelu") if f"{n}_with_mask" in _SCHEMAS)
FROM_RESULT = tuple(n for n in ACTIVATIONS if f"{n}_backward_from_result" in _SCHEMAS)

_registrations = torch.library.Library("halokern_kernels", "FRAGMENT")

_is_plain = open_shortcuts(extension)
# A quick test for the common case: an ordinary float tensor, in a thread that nothing observes.
is_plain: Callable[[Any], bool] = _is_plain or (lambda _: False)


def schemas(name: str) -> dict[str, str]:
    """By the names of an operator's overloads. A compiler takes a list of floats for a constant, so
    "varying" has tensors on the CPU in their place."""
    schema = _SCHEMAS[name]
    varying = schema.replace("float[]", "Tensor").replace("(", ".varying(", 1)
    return {name: schema} | ({f"{name}.varying": varying} if "float[]" in schema else {})


def _places_of_floats(name: str) -> list[int]:
    parameters = _SCHEMAS[name].partition("(")[2].split(", ")
    return [i for i, text in enumerate(parameters) if text.startswith("float[]")]


def overload_for(operator: Any, name: str) -> Callable[..., Any]:
    """Calls the one that the arguments ask for."""
    if not (places := _places_of_floats(name)):
        return operator.default

    def call(*arguments: Any) -> Any:
        varies = isinstance(arguments[places[0]], Tensor)
        return (operator.varying if varies else operator.default)(*arguments)

    return call


def kernel(name: str) -> Callable[..., Any]:
    op = overload_for(getattr(_operators, name), name)
    return shortcut(extension, name, op) if _is_plain else op


def _with_lists(name: str) -> Callable[..., Any]:
    op, places = getattr(_operators, name).default, _places_of_floats(name)
    return lambda *given: op(*(a.tolist() if i in places else a for i, a in enumerate(given)))


def _shapes(*names: str) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(function: Callable[..., Any]) -> Callable[..., Any]:
        for name in names:
            for overload, schema in schemas(name).items():
                if overload != name:
                    _registrations.define(schema)
                    _registrations.impl(overload, _with_lists(name), "CompositeExplicitAutograd")
                torch.library.register_fake(f"halokern_kernels::{overload}", function)
                _registrations.impl(overload, torch.library.fallthrough_kernel, "Autograd")
        return function

    return register


def _each(names: Sequence[str], suffix: str) -> list[str]:
    return [name + suffix for name in names]


@_shapes(*ACTIVATIONS, "rrelu_")
def _like_input(input: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(input)


@_shapes(*_each(ACTIVATIONS, "_"))
def _nothing(*_: Any) -> None:
    return None


@_shapes(*_each((*ACTIVATIONS, "rrelu"), "_backward"), *_each(FROM_RESULT, "_backward_from_result"))
def _like_saved(grad: Tensor, saved: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(saved)


@_shapes(*_each(WITH_MASK, "_with_mask_"))
def _mask(input: Tensor, *_: Any) -> Tensor:
    return input.new_empty((input.numel() + 255) // 256 * 32, dtype=torch.uint8)


@_shapes(*_each(WITH_MASK, "_with_mask"))
def _output_and_mask(input: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return torch.empty_like(input), _mask(input)


@_shapes(*_each(WITH_MASK, "_backward_from_mask"))
def _like_masked(grad: Tensor, mask: Tensor, strides: Sequence[int], *_: Any) -> Tensor:
    return grad.new_empty_strided(grad.shape, strides)


@_shapes("rrelu")
def _output_and_noise(input: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return torch.empty_like(input), torch.empty_like(input)


@_shapes("bce")
def _loss(input: Tensor, target: Tensor, *options: Any) -> Tensor:
    *_, reduction, widen = options
    dtype = torch.float32 if widen else target.dtype
    if reduction == NONE:
        return torch.empty_like(input, dtype=dtype)
    return input.new_empty((), dtype=dtype)


@_shapes("bce_backward")
def _loss_gradient(grad: Tensor, input: Tensor, target: Tensor, *options: Any) -> Tensor:
    return torch.empty_like(target if options[-1] else input)


def _resized(input: Tensor, shape: Sequence[int]) -> Tensor:
    channels = input.size(1) if input.dim() >= 3 else 1
    if not (channels > 1 and input.stride(1) == 1 and input.stride(-1) >= channels):
        return input.new_empty(shape)
    strides = [shape[1]]
    for length in reversed(shape[2:]):
        strides.insert(0, strides[0] * length)
    return input.new_empty_strided(shape, (strides[0], 1, *strides[1:]))


@_shapes("resample", "resample_by_axis")
def _resampled(input: Tensor, size: Sequence[int], *_: Any) -> Tensor:
    return _resized(input, (*input.shape[:2], *size))


@_shapes("interpolate_argmax")
def _labels(input: Tensor, size: Sequence[int], *options: Any) -> tuple[Tensor, Tensor]:
    *_, code, return_max = options
    labels = input.new_empty((input.size(0), *size), dtype=getattr(torch, DTYPES[code]))
    return labels, input.new_empty(labels.shape if return_max else 0)


@_shapes("interpolate_threshold")
def _flags(input: Tensor, size: Sequence[int], *_: Any) -> Tensor:
    return torch.empty_like(_resampled(input, size), dtype=torch.bool)


def _wide(input: Tensor, shape: Sequence[int]) -> Tensor:
    return input.new_empty(shape, dtype=torch.promote_types(input.dtype, torch.float32))


@_shapes("interpolate_cross_entropy")
def _loss_and_record(input: Tensor, target: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    *_, reduction, _, _ = options
    loss = _wide(input, target.shape if reduction == NONE else ())
    return loss, _wide(input, [2 * target.numel() + 2])


@_shapes("interpolate_bce")
def _binary_loss(input: Tensor, target: Tensor, *options: Any) -> Tensor:
    *_, reduction, _ = options
    return _wide(input, target.shape if reduction == NONE else ())


@_shapes("interpolate_overlap")
def _three_sums(input: Tensor, *_: Any) -> Tensor:
    return _wide(input, (*input.shape[:2], 3))


@_shapes(*(f"interpolate_{loss}_backward" for loss in ("cross_entropy", "bce", "overlap")))
def _like_logits(grad: Tensor, input: Tensor, *_: Any) -> Tensor:
    return torch.empty_like(input)


@_shapes("onnx_resize")
def _of_shape(input: Tensor, shape: Sequence[int], *_: Any) -> Tensor:
    return _resized(input, shape)
