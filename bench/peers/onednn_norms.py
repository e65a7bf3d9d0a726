"""oneDNN's batch normalisation as a PyTorch function. The release that shares PyTorch's threads has
no other norm."""

from collections.abc import Callable
from ctypes import c_float, c_size_t, c_void_p
from typing import Any

import onednn
import torch
from norm_peers import Case, activated, theirs
from onednn import SOURCE, SOURCE_GRADIENT, TARGET, TARGET_GRADIENT, Primitive, create, describe
from torch import Tensor

# The values of dnnl_types.h.
BACKWARD, WITH_SCALE_AND_SHIFT, WITH_RELU, WORKSPACE_QUERY = 0x80, 0x6, 0x8, 135
MEAN, VARIANCE, SCALE, SHIFT, WORKSPACE = 49, 50, 51, 52, 64
SCALE_GRADIENT, SHIFT_GRADIENT = 255, 256


class Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, plan: Any) -> Tensor:
        forward, ctx.primitive, mask_bytes = plan
        mask = torch.empty(mask_bytes, dtype=torch.uint8)
        ctx.kept = x, weight, torch.empty_like(weight), torch.empty_like(weight), mask
        return forward(*ctx.kept, bias, torch.empty_like(x))

    @staticmethod
    def backward(ctx: Any, g: Tensor) -> tuple[Tensor | None, ...]:
        x, weight = ctx.kept[:2]
        of_parameters = torch.empty_like(weight), torch.empty_like(weight)
        return (
            ctx.primitive(*ctx.kept, g, *of_parameters, torch.empty_like(x)),
            *of_parameters,
            None,
        )


def peer(case: Case, inputs: list[Tensor]) -> Callable[..., Tensor] | None:
    """It fuses a ReLU that has no residual, and leaves the rest to PyTorch."""
    x, library, args = inputs[0], onednn.library(), case["args"]
    if library is None or not x.is_cpu or x.dtype not in onednn.TYPES or not args.get("training"):
        return None
    fuses = args.get("activation") == "relu" and not args.get("residual")
    tensor, vector, engine = describe(x), describe(inputs[1]), onednn.engine_and_stream()[0]
    options = c_float(1e-5), WITH_SCALE_AND_SHIFT | WITH_RELU * fuses
    try:
        name = "batch_normalization_{}_primitive_desc_create"
        forward = create(
            name.format("forward"), engine, onednn.TRAINING, tensor, tensor, *options, None
        )
        backward = create(
            name.format("backward"), engine, BACKWARD, *[tensor] * 3, *options, forward, None
        )
    except NotImplementedError:  # as for bfloat16 with AVX2
        return None

    library.dnnl_primitive_desc_query_md.restype = c_void_p
    library.dnnl_memory_desc_get_size.restype = c_size_t
    mask = c_void_p(library.dnnl_primitive_desc_query_md(forward, WORKSPACE_QUERY, 0))
    kept = {SOURCE: tensor, SCALE: vector, MEAN: vector, VARIANCE: vector, WORKSPACE: mask}
    gradients = {SCALE_GRADIENT: vector, SHIFT_GRADIENT: vector, SOURCE_GRADIENT: tensor}
    plan = (
        Primitive(forward, kept | {SHIFT: vector, TARGET: tensor}),
        Primitive(backward, kept | {TARGET_GRADIENT: tensor} | gradients),
        library.dnnl_memory_desc_get_size(mask),
    )

    def function(*given: Tensor) -> Tensor:
        y: Tensor = Step.apply(*given[:3], plan)
        return y if fuses else activated(case, y, *given[5:])

    torch.testing.assert_close(function(*inputs), theirs(case)(*inputs), rtol=0.02, atol=0.05)
    return function
