from compiler.glue.activation import FORWARD, FROM_MASK, STRIDES, WITH_MASK, Activation
from compiler.glue.description import *

from .shared import CORE

# PyTorch has one function for both of its forms.
_GELU = Activation("gelu", "x * (1 + erf(x / sqrt(2))) / 2", has_own_python=True)
_GELU.functional, _GELU.also_launches = ["gelu"], ["gelu_tanh"]
_GELU.modules = [Module("GELU", "input, approximate=self.approximate")]

_ACTIVATIONS = [
    Activation(
        "leaky_relu",
        "x > 0 ? x : negative_slope * x. The gradient from the result needs a slope of at least 0.",
        {"negative_slope": 0.01},
        module="LeakyReLU",
        inplace=True,
        underscore=True,
        two_slopes=True,
    ),
    Activation(
        "hardtanh",
        "Clamps to [min_val, max_val]. The gradient is 0 at and beyond the bounds; from the "
        "result, it compares with the bounds as the tensor's type stores them.",
        {"min_val": -1, "max_val": 1},
        module="Hardtanh",
        inplace=True,
        underscore=True,
        two_slopes=True,
        clamps=True,
        range=Range("min_val <= max_val", "min_val cannot be greater than max_val, or either NaN"),
    ),
    Activation("relu", "max(x, 0)", module="ReLU", inplace=True, underscore=True, two_slopes=True),
    Activation("relu6", "Clamps to [0, 6].", module="ReLU6", inplace=True, two_slopes=True),
    Activation("hardsigmoid", "relu6(x + 3) / 6", module="Hardsigmoid", inplace=True),
    Activation("hardswish", "x * hardsigmoid(x)", module="Hardswish", inplace=True),
    Activation(
        "elu",
        "x > 0 ? x : alpha * (exp(x) - 1). The gradient from the result, and so that in place, "
        "needs an alpha of at least 0.",
        {"alpha": 1},
        module="ELU",
        inplace=True,
        underscore=True,
        from_result=True,
    ),
    Activation("sigmoid", "1 / (1 + exp(-x))", module="Sigmoid", underscore=True, from_result=True),
    Activation("tanh", "The hyperbolic tangent.", module="Tanh", underscore=True, from_result=True),
    Activation(
        "softplus",
        "beta * x > threshold ? x : log(1 + exp(beta * x)) / beta",
        {"beta": 1, "threshold": 20},
        module="Softplus",
    ),
    Activation("silu", "x * sigmoid(x)", module="SiLU", inplace=True),
    _GELU,
    Activation(
        "gelu_tanh",
        "x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))) / 2, PyTorch's gelu with "
        'approximate="tanh".',
        has_own_python=True,
    ),
    Activation("mish", "x * tanh(log(1 + exp(x)))", module="Mish", inplace=True),
]

_RRELU_OPTIONS = Options(
    "rrelu",
    [
        Option("lower", REAL, 1 / 8),
        Option("upper", REAL, 1 / 3),
        Option("training", FLAG, False),
        Option("seed", UINT64, 0),
        Option("offset", UINT64, 0),
        Option(
            "first_index", UINT64, 0, "Lets a shard of a batch draw what the whole batch would."
        ),
        Option(
            "state",
            TENSOR,
            doc="Two int64 words on the tensors' device, read in place of `seed` and `offset` when "
            "the kernel runs, so that each replay of a CUDA graph can draw new noise.",
        ),
    ],
    doc="The noise is a pure function of (seed, offset, first_index + the element's row-major "
    "index), and the same on every device. Add 1 to `offset` for each call.",
    range=Range(
        "-INFINITY < lower and lower <= upper and upper < INFINITY",
        "lower and upper must be finite, with lower at most upper",
    ),
    c_order="lower upper seed offset first_index state training",
    cpp_stem="RRelu",
)
_NOISE = Input("noise", is_optional=True)
# In PyTorch it trains if it has a state.
_BY_STATE, _UNUSED = {"training": "state.has_value()"}, "seed offset first_index"

_RRELU = Operator(
    "rrelu",
    [
        _RRELU_OPTIONS,
        Function(
            "rrelu",
            [*FORWARD, Output("noise", "like(input)", is_optional=True)],
            _RRELU_OPTIONS,
            "output = input * noise. In training, the noise is uniform between the bounds where "
            "input <= 0, and 1 elsewhere. In evaluation the slope is the mean of the bounds, and "
            "`noise` is optional.",
            Torch(omits="seed offset", sets=_BY_STATE, in_place=True),
        ),
        Function(
            "rrelu_backward",
            [Input("grad_output"), Input("input"), _NOISE, Output("grad_input", "like(input)")],
            _RRELU_OPTIONS,
            "Training reads only `noise`, and evaluation only `input`.",
            Torch(
                omits=f"{_UNUSED} state lower upper", sets={"noise": "input", "training": "true"}
            ),
        ),
        Function(
            "rrelu_backward_from_result",
            [Input("grad_output"), Input("result"), _NOISE, Output("grad_input")],
            _RRELU_OPTIONS,
            "For a forward that ran in place. In evaluation, the mean of the bounds must not be "
            "negative.",
        ),
        Function(
            "rrelu_with_mask",
            WITH_MASK,
            _RRELU_OPTIONS,
            "It stores no noise.",
            Torch(omits=_UNUSED, sets=_BY_STATE, in_place=True),
        ),
        Function(
            "rrelu_backward_from_mask",
            FROM_MASK,
            _RRELU_OPTIONS,
            "It draws the noise again, so it needs the options of its forward, and `state` must "
            "still hold the same words.",
            Torch(STRIDES, omits=_UNUSED, sets=_BY_STATE),
        ),
    ],
    kernels=[
        Kernel("rrelu_training", "random_activation", "map_of(formulas::rrelu_training)"),
        Kernel("rrelu_evaluation", "activation", "map_of(formulas::rrelu_evaluation)"),
        Kernel("rrelu_backward", "activation", "map_of(formulas::rrelu_backward)"),
        Kernel("rrelu_with_mask", "masked", "masked_map_of(formulas::rrelu_with_mask)"),
        Kernel("rrelu_backward_from_mask", "masked", "map_of(formulas::rrelu_backward_from_mask)"),
    ],
    also_launches=["leaky_relu"],
    functional=["rrelu", "rrelu_", "rrelu_with_noise"],
    modules=[Module("RReLU", "input, self.lower, self.upper, self.training, self.inplace")],
)

_DOC = """
Activations, in float16, bfloat16, float32 and float64. All tensors of a call have one shape, type
and device. An output may be exactly one of the inputs, which works in place.

Each has a forward, and a `_backward` that reads the input. Where the input need not be kept:
  _backward_from_result                reads the forward's output
  _with_mask and _backward_from_mask   write and read one bit an element, which is the fastest
"""
_RRELU_DOC = "The randomised leaky ReLU. The rules of the activations hold here too."

ACTIVATIONS = Family(
    "activations",
    [CORE],
    ["activations", "pointwise", "core"],
    headers=[
        Header("activations", _DOC, _ACTIVATIONS, ["context", "mask"], "activations/activation.h"),
        Header("rrelu", _RRELU_DOC, [_RRELU], ["context", "mask"]),
    ],
    has_limits=False,
)
