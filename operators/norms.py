from compiler.glue.activation import Activation
from compiler.glue.description import *

from .activations import ACTIVATIONS

_NAMES = [each.name for each in ACTIVATIONS.operators if isinstance(each, Activation)]
_SHARED = [
    Option(
        "weight",
        TENSOR,
        doc="Both have a number for each channel, in the input's type, or float32 beside 16 bits.",
    ),
    Option("bias", TENSOR),
    Option("eps", REAL, 1e-5),
    Option("residual", TENSOR, doc="It has the input's shape and type."),
    Option("activation", STRING, choices=("none", *_NAMES)),
    Option("activation_options", list_of(REAL), doc="In order. The rest keep their defaults."),
]
_RUNNING = [
    Option(
        "running_mean",
        UPDATED_TENSOR,
        doc="Both or neither, as for the weight. They are updated if the input's statistics are "
        "used, and otherwise used in their place. The gradient ignores them.",
    ),
    Option("running_var", UPDATED_TENSOR),
    Option("momentum", REAL, 0.1),
]

_RESULT = "laid_out(input, dtype, channels_last)"
_GRADIENTS = [
    Output("grad_input", "laid_out(input, type_of(input), channels_last)"),
    Output("grad_weight", "flat(length(input, 1), dtype)", is_optional=True, when="of_parameters"),
    Output("grad_bias", "flat(length(input, 1), dtype)", is_optional=True, when="of_parameters"),
    Output(
        "grad_residual",
        "laid_out(input, type_of(input), channels_last)",
        is_optional=True,
        when="of_residual",
    ),
]
_TAKES = "int dtype, bool channels_last"

# In Python.
_FUSING = "*, activation: Activation = None, residual: Tensor | None = None"
_AFFINE = "weight: Tensor | None = None, bias: Tensor | None = None"
_AVERAGING = "momentum: float = 0.1, eps: float = 1e-5"


def _norm(
    name: str,
    own: list[Option],
    shape: str,
    rule: str,
    parameters: str,
    doc: str,
    modules: list[str],
) -> Operator:
    """`shape` and `rule` are those of its statistics."""
    options = Options(name, [*own, *_SHARED])
    forward = Function(
        name,
        [Input("input"), Output("output", _RESULT), Output("statistics", rule, is_optional=True)],
        options,
        f"{doc} `statistics` is {shape}.",
        Torch(_TAKES),
    )
    backward = Function(
        f"{name}_backward",
        [Input("grad_output"), Input("input"), Input("statistics"), *_GRADIENTS],
        options,
        "It takes the options of its forward.",
        Torch(
            f"{_TAKES}, bool of_parameters, bool of_residual",
            omits="running_mean running_var momentum",
        ),
    )
    return Operator(
        name,
        [options, forward, backward],
        signature=Signature(
            name,
            f"input: Tensor, {parameters}, {_FUSING}",
            f"activation({name}(input) + residual), rounded once.",
            of_numpy="NDArray[Any]",
        ),
        modules=[Module(each) for each in modules],
    )


_OPERATORS = [
    _norm(
        "group_norm",
        [Option("num_groups", INT64, 1)],
        "(N, num_groups, 2)",
        "per_group(input, num_groups)",
        f"num_groups: int, {_AFFINE}, eps: float = 1e-5",
        "Each image's channels are cut into groups that share statistics.",
        ["GroupNorm"],
    ),
    _norm(
        "instance_norm",
        [Option("use_input_stats", FLAG, True), *_RUNNING],
        "(N, C, 2)",
        "per_plane(input, 2, wide(input))",
        "running_mean: Tensor | None = None, running_var: Tensor | None = None, "
        f"{_AFFINE}, use_input_stats: bool = True, {_AVERAGING}",
        "Each channel of each image has its own statistics.",
        [f"InstanceNorm{rank}d" for rank in (1, 2, 3)],
    ),
    _norm(
        "batch_norm",
        [Option("training", FLAG, False), *_RUNNING],
        "(C, 2)",
        "per_channel(input)",
        "running_mean: Tensor | None, running_var: Tensor | None, "
        f"{_AFFINE}, training: bool = False, {_AVERAGING}",
        "Each channel has statistics over the whole batch.",
        [f"BatchNorm{rank}d" for rank in (1, 2, 3)],
    ),
]


def _pass(name: str, pattern: str, formula: str) -> list[Kernel]:
    """The kernel with a residual comes first, as the other shares its arguments."""
    return [
        Kernel(
            f"norm_{prefix}{name}",
            f"norm_{prefix}{pattern}",
            f"column_{pattern}_of(pass_of({formula}, Residual::{residual}))",
        )
        for prefix, residual in (("residual_", "Added"), ("", "Absent"))
    ]


_DOC = """
Norms of a tensor of the shape (N, C, spatial...), with an activation and a residual fused in:

  output = activation((input - mean) / sqrt(variance + eps) * weight + bias + residual)

`statistics` has each group's mean and biased variance, for the gradient. It is contiguous, and
float32, or float64 for float64. The output may be exactly the input or the residual. Without a
residual it may be float32 beside a 16-bit input, and its gradient then is too.
"""

NORMS = Family(
    "norms",
    [ACTIVATIONS],
    ["norms"],
    headers=[Header("norms", _DOC, _OPERATORS)],
    kernels=[
        *_pass("backward", "map", "gradients"),
        *_pass("gradient_sums", "sums", "gradient_terms"),
        *_pass("forward", "map", "normalised"),
        Kernel("norm_moments", "norm_moments", "column_sums_of({moments})"),
        *(
            Kernel(f"norm_{name}", "norm_groups", f"per_group_of({name})")
            for name in ("statistics", "frozen_statistics", "running_statistics", "slopes")
        ),
    ],
    epilogues="fused_activations",
)
