from compiler.glue.description import *

from .shared import CORE

_REDUCTIONS = Enum("Reduction", ["None", "Sum", "Mean"], "HALOKERN_REDUCTION_")
REDUCTION = Option("reduction", _REDUCTIONS, "Mean")
OPERANDS = Input("input"), Input("target")


def _functions(name: str, kernel: str, options: Options, doc: str) -> list[Function]:
    result = Output("loss", "reduced(like(input, dtype), reduction)")
    loss = "loss_of(input, target, options)"
    body = f"loss_forward(call, kernels::{kernel}, kernels::{kernel}_sum, {loss}, loss);"
    functions = [Function(name, [*OPERANDS, result], options, doc, Torch(takes="int dtype"), body)]
    for suffix, of in (("_backward", "input"), ("_target_backward", "target")):
        tensors = Input("grad_output"), *OPERANDS, Output(f"grad_{of}", f"like({of})")
        operands = f'grad_output, {{"grad_{of}", grad_{of}}}, {{"{of}", {of}}}'
        body = f"loss_backward(call, kernels::{kernel}{suffix}, {loss}, {operands});"
        functions.append(Function(name + suffix, tensors, options, body=body))
    return functions


def _kernels(name: str, loss: str) -> list[Kernel]:
    return [
        Kernel(name + suffix, build, f"{pattern}(formulas::{formula}<formulas::{loss}>)")
        for suffix, build, pattern, formula in (
            ("", "loss", "map_of", "forward"),
            ("_sum", "loss_sum", "sum_of", "forward"),
            ("_backward", "loss_gradient", "map_of", "input_backward"),
            ("_target_backward", "loss_target_gradient", "map_of", "target_backward"),
        )
    ]


_BCE_OPTIONS = Options(
    "bce",
    [
        REDUCTION,
        Option("weight", TENSOR),
        Option(
            "check_range",
            FLAG,
            False,
            "An input or target outside [0, 1] gives NaN. With this set it is an error, at the "
            "price of a second pass and, on CUDA, of waiting for the stream.",
        ),
    ],
    c_order="weight reduction check_range",
)
_BCE_DOC = "Of probabilities. Each logarithm is clamped at -100."
_BCE = Operator(
    "binary_cross_entropy",
    [_REDUCTIONS, _BCE_OPTIONS, *_functions("binary_cross_entropy", "bce", _BCE_OPTIONS, _BCE_DOC)],
    kernels=[
        *_kernels("bce", "Probabilities"),
        Kernel("bce_out_of_range", "range_check", "sum_of(formulas::out_of_range)"),
    ],
    functional=["binary_cross_entropy"],
    modules=[Module("BCELoss", "input, target, self.weight, reduction=self.reduction")],
)

_LOGITS_OPTIONS = Options(
    "bce_with_logits",
    [
        REDUCTION,
        Option("weight", TENSOR),
        Option("pos_weight", TENSOR, doc="It scales the term of the positive class."),
    ],
    c_order="weight pos_weight reduction",
)
_LOGITS_DOC = "Of logits. It is stable for any size of logit, infinite ones too."
_LOGITS = Operator(
    "binary_cross_entropy_with_logits",
    [
        _LOGITS_OPTIONS,
        *_functions("binary_cross_entropy_with_logits", "bce_logits", _LOGITS_OPTIONS, _LOGITS_DOC),
    ],
    kernels=_kernels("bce_logits", "Logits"),
    functional=["binary_cross_entropy_with_logits"],
    modules=[
        Module(
            "BCEWithLogitsLoss",
            "input, target, self.weight, reduction=self.reduction, pos_weight=self.pos_weight",
        )
    ],
)

_DOC = """
Binary cross entropy, in float16, bfloat16, float32 and float64.

The input and the target have one shape. The loss and its gradient `grad_output` have that shape
too, or rank 0 when reduced. Weights have the target's type, and broadcast from the right. With a
16-bit input the loss may be float32, and then the target may be as well.
"""

LOSSES = Family(
    "losses",
    [CORE],
    ["losses", "pointwise", "core"],
    headers=[Header("losses", _DOC, [_BCE, _LOGITS], bodies_call="losses/loss.h")],
    kernels=[Kernel("sum", "final_sum", "sum_of(formulas::partial_sum)")],
    has_limits=False,
)
