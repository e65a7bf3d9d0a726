"""Drop-in versions of functions in torch.nn.functional. docs/pytorch.md lists the differences."""

from ._torch_hook import require_torch

require_torch()

from ._activations import (
    elu,
    elu_,
    gelu,
    hardsigmoid,
    hardswish,
    hardtanh,
    hardtanh_,
    leaky_relu,
    leaky_relu_,
    mish,
    relu,
    relu6,
    relu_,
    rrelu,
    rrelu_,
    rrelu_with_noise,
    sigmoid,
    sigmoid_,
    silu,
    softplus,
    tanh,
    tanh_,
)
from ._interpolate import interpolate, interpolate_like
from ._logits import (
    interpolate_argmax,
    interpolate_binary_cross_entropy_with_logits,
    interpolate_cross_entropy,
    interpolate_overlap,
    interpolate_threshold,
)
from ._losses import binary_cross_entropy, binary_cross_entropy_with_logits
from ._onnx_resize import onnx_resize

__all__ = [
    "binary_cross_entropy",
    "binary_cross_entropy_with_logits",
    "elu",
    "elu_",
    "gelu",
    "hardsigmoid",
    "hardswish",
    "hardtanh",
    "hardtanh_",
    "interpolate",
    "interpolate_argmax",
    "interpolate_binary_cross_entropy_with_logits",
    "interpolate_cross_entropy",
    "interpolate_like",
    "interpolate_overlap",
    "interpolate_threshold",
    "leaky_relu",
    "leaky_relu_",
    "mish",
    "onnx_resize",
    "relu",
    "relu6",
    "relu_",
    "rrelu",
    "rrelu_",
    "rrelu_with_noise",
    "sigmoid",
    "sigmoid_",
    "silu",
    "softplus",
    "tanh",
    "tanh_",
]
