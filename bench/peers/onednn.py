"""oneDNN's resampling and eltwise primitives as PyTorch functions, through its C API."""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_float, c_int, c_int64, c_void_p
from functools import cache
from importlib import metadata
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# This build shares PyTorch's OpenMP threads.
PACKAGE = "onednn-cpu-gomp"

# The values of dnnl_types.h.
CPU, IN_ORDER, TRAINING = 1, 1, 0x40
SOURCE, TARGET, SOURCE_GRADIENT, TARGET_GRADIENT = 0x01, 0x11, 0x81, 0x91
TYPES = {torch.float16: 1, torch.bfloat16: 2, torch.float32: 3}
NEAREST, LINEAR = 0x2FFF0, 0x2FFF1


def eltwise_of(op: str, arguments: dict[str, Any]) -> tuple[int, float, float] | None:
    """The algorithm, its alpha and its beta."""
    return {
        "relu": (0x20, 0, 0),
        "leaky_relu": (0x20, arguments.get("negative_slope", 0.01), 0),
        "tanh": (0x21, 0, 0),
        "elu": (0x22, arguments.get("alpha", 1), 0),
        "softplus": (0x27, arguments.get("beta", 1), 0),
        "hardsigmoid": (0x28, 1 / 6, 0.5),
        "sigmoid": (0x29, 0, 0),
        "gelu_tanh": (0x2B, 0, 0),
        "silu": (0x2C, 1, 0),
        "hardtanh": (0x2F, arguments.get("min_val", -1), arguments.get("max_val", 1)),
        "relu6": (0x2F, 0, 6),
        "gelu": (0x31, 0, 0),
        "mish": (0x33, 0, 0),
        "hardswish": (0x34, 1 / 6, 0.5),
    }.get(op)


@cache
def library() -> ctypes.CDLL | None:
    try:
        files = metadata.files(PACKAGE) or []
    except metadata.PackageNotFoundError:
        return None
    return ctypes.CDLL(str(next(f.locate() for f in files if f.name == "libdnnl.so.3")))


def call(name: str, *arguments: Any) -> None:
    if status := getattr(library(), f"dnnl_{name}")(*arguments):
        raise NotImplementedError(f"dnnl_{name} gave the status {status}")


def create(name: str, *arguments: Any) -> c_void_p:
    call(name, byref(handle := c_void_p()), *arguments)
    return handle


@cache
def engine_and_stream() -> tuple[c_void_p, c_void_p]:
    engine = create("engine_create", CPU, ctypes.c_size_t(0))
    return engine, create("stream_create", engine, IN_ORDER)


def describe(tensor: Tensor) -> c_void_p:
    shape, strides = ((c_int64 * 12)(*each) for each in (tensor.shape, tensor.stride()))
    rank, dtype = tensor.dim(), TYPES[tensor.dtype]
    return create("memory_desc_create_with_strides", rank, shape, dtype, strides)


class Argument(ctypes.Structure):
    _fields_ = (("role", c_int), ("memory", c_void_p))


class Primitive:
    """It is made once, so a call only points it at the tensors."""

    def __init__(self, descriptor: c_void_p, roles: dict[int, c_void_p]) -> None:
        self.handle = create("primitive_create", descriptor)
        engine = engine_and_stream()[0]
        self.memories = [create("memory_create", d, engine, None) for d in roles.values()]
        self.arguments = (Argument * len(roles))(*map(Argument, roles, self.memories))

    def __call__(self, *tensors: Tensor) -> Tensor:
        """The last tensor is the result."""
        for memory, tensor in zip(self.memories, tensors, strict=True):
            call("memory_set_data_handle", memory, c_void_p(tensor.data_ptr()))
        stream = engine_and_stream()[1]
        call("primitive_execute", self.handle, stream, len(tensors), self.arguments)
        return tensors[-1]


class Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, y: Tensor, forward: Primitive, backward: Primitive) -> Tensor:
        ctx.x, ctx.primitive = x, backward
        return forward(x, torch.empty_like(y))

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor, None, None, None]:
        return ctx.primitive(ctx.x, g, torch.empty_like(ctx.x)), None, None, None


def resampling_of(arguments: dict[str, Any]) -> int | None:
    mode = arguments.get("mode", "nearest")
    if arguments.get("align_corners") or arguments.get("antialias"):
        return None
    return NEAREST if "nearest" in mode else LINEAR if "linear" in mode else None


def peer(op: str, x: Tensor, eager: Callable[[Tensor], Tensor]) -> Callable[..., Tensor] | None:
    """What `eager` does, for tensors like `x`. None if oneDNN cannot, or is not installed."""
    arguments = getattr(eager, "keywords", {})
    eltwise = eltwise_of(op, arguments)
    resampling = resampling_of(arguments) if op == "interpolate" else None
    if library() is None or not x.is_cpu or x.dtype not in TYPES or not (eltwise or resampling):
        return None

    # Its nearest takes the centres of the pixels, and its positions have 24 bits.
    y = eager(x.detach())
    expected = F.interpolate(x, y.shape[2:], mode="nearest-exact") if resampling == NEAREST else y
    source, target, engine = describe(x), describe(y), engine_and_stream()[0]
    if eltwise:
        kind, algorithm, options = "eltwise", eltwise[0], tuple(map(c_float, eltwise[1:]))
        tensors: tuple[Any, ...] = (source, target, *options)
        gradients: tuple[Any, ...] = (source, target, source, *options)
    else:
        kind, algorithm = "resampling", resampling or 0
        tensors = gradients = (None, source, target)
    try:
        name = kind + "_{}_primitive_desc_create"
        forward = create(name.format("forward"), engine, TRAINING, algorithm, *tensors, None)
        backward = create(name.format("backward"), engine, algorithm, *gradients, forward, None)
    except NotImplementedError:  # as for bfloat16 with AVX2
        return None
    primitives = (
        Primitive(forward, {SOURCE: source, TARGET: target}),
        Primitive(backward, {SOURCE: source, TARGET_GRADIENT: target, SOURCE_GRADIENT: source}),
    )

    def function(input: Tensor) -> Tensor:
        result: Tensor = Step.apply(input, y, *primitives)
        return result

    wrong = ~torch.isclose(function(x), expected, rtol=0.02, atol=0.02)
    if wrong.float().mean() > 0.01:  # as where its nearest breaks many ties the other way
        print(f"  oneDNN is left out, as its {op} differs from PyTorch's")
        return None
    return function
