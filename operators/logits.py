from compiler.glue.description import *

from .interpolate import INTERPOLATE, MODE, MODES, SIZE
from .losses import LOSSES, OPERANDS, REDUCTION

_RESIZE = Struct(
    "LogitsResize",
    "resize",
    [
        Option("mode", MODE, "Linear"),
        Option("align_corners", FLAG, False),
        Option("modes", MODES),
        Option("window", INTERVALS),
    ],
    "As in InterpolateOptions, for the linear and the nearest modes.",
)
_IGNORE_INDEX = Option("ignore_index", INT64, -100)
_LOSS = Output("loss", "reduced(plain(target, wide(input)), reduction)")
_GRAD_INPUT = Output("grad_input", "like(input)")

# In Python.
_ENLARGING = 'mode: LogitModes = "linear", align_corners: bool = False'
_WINDOW, _REDUCTION = "window: Window = None", 'reduction: Reduction = "mean"'


def _kernel(name: str, build: str, formula: str, classes: str = "") -> Kernel:
    """`classes` says whether the schedule takes a pixel's classes together or apart."""
    return Kernel(
        f"logits_{name}", build, f"kernel_of({formula}{classes and f', Classes::{classes}'})"
    )


_DETOUR = [
    Option(
        "via",
        DIMS,
        doc="The logits are first resized to these spatial sizes, then cut to `crop`, a start and "
        "a stop for each axis in turn, and then resized again. Either may be left out.",
    ),
    Option("crop", DIMS),
]
_VIA = "via: Size | None = None, crop: Crop = None"

_ARGMAX_OPTIONS = Options(
    "interpolate_argmax",
    [
        _RESIZE,
        *_DETOUR,
        Option(
            "scores",
            TENSOR,
            doc="(N, C), in the type of a loss. The argmax is then that of scores * sigmoid(z).",
        ),
    ],
)
_ARGMAX = Operator(
    "interpolate_argmax",
    [
        _RESIZE,
        _ARGMAX_OPTIONS,
        Function(
            "interpolate_argmax",
            [
                Input("input"),
                Output("labels", "pixels(input, size, dtype)"),
                Output(
                    "maxima",
                    "pixels(input, size, type_of(input))",
                    is_optional=True,
                    when="return_max",
                ),
            ],
            _ARGMAX_OPTIONS,
            "Ties go to the lowest class, and the first NaN wins. `maxima` has the input's type.",
            Torch(f"{SIZE}, int dtype, bool return_max"),
        ),
    ],
    kernels=[
        _kernel("argmax", "argmax", "argmax"),
        _kernel("scored_argmax", "scored_argmax", "scored_argmax"),
        Kernel("logits_winners", "winners", "winners_kernel"),
    ],
    signature=Signature(
        "interpolate_argmax",
        f"input: Tensor, size: Size, {_ENLARGING}, *, dtype: torch.dtype = torch.int64, "
        f"return_max: bool = False, {_WINDOW}, {_VIA}, scores: Numbers = None",
        "interpolate(input, size).argmax(1), and with return_max also the maxima.",
        pair="return_max",
        of_numpy="NDArray[Any]",
    ),
)

_THRESHOLD_OPTIONS = Options(
    "interpolate_threshold",
    [
        _RESIZE,
        Option("threshold", REAL, 0.0),
        *_DETOUR,
        Option(
            "boxes",
            TENSOR,
            doc="(N, C, 4), of any float type: x1, y1, x2 and y2, in pixels of the mask. It is "
            "false unless x1 <= x < x2 and y1 <= y < y2.",
        ),
        Option(
            "packed_width",
            LENGTH,
            0,
            "If not 0, the rows have this length, and `mask` is uint8 with eight pixels in each "
            "byte, from the highest bit down.",
        ),
    ],
)
_THRESHOLD = Operator(
    "interpolate_threshold",
    [
        _THRESHOLD_OPTIONS,
        Function(
            "interpolate_threshold",
            [Input("input"), Output("mask", "flags(resized(input, size), packed_width)")],
            _THRESHOLD_OPTIONS,
            "`mask` is bool, with the input's N and C: whether each logit is above the threshold.",
            Torch(SIZE),
        ),
    ],
    kernels=[
        Kernel("logits_masks", "masks", "masks_kernel(false)"),
        Kernel("logits_packed_masks", "masks", "masks_kernel(true)"),
    ],
    signature=Signature(
        "interpolate_threshold",
        f"input: Tensor, size: Size, threshold: float = 0.0, {_ENLARGING}, *, {_WINDOW}, {_VIA}, "
        "boxes: Numbers = None, packed: bool = False",
        "interpolate(input, size) > threshold, which `packed` gives as numpy.packbits does.",
        of_numpy="NDArray[np.bool_]",
        retypes="packed",
    ),
)


def _in_tiles(name: str, build: str, formula: str) -> Kernel:
    return Kernel(f"full_size_{name}", build, f"in_tiles(full_size::{formula})")


_OF_ENTROPY = [
    REDUCTION,
    Option("weight", TENSOR, doc="Of each class, in the loss's type."),
    _IGNORE_INDEX,
    Option("label_smoothing", REAL, 0.0),
    Option(
        "check_range",
        FLAG,
        False,
        "Any other label outside [0, C) makes the loss and the gradient NaN. With this set it "
        "is an error, at the price of a second pass and, on CUDA, of waiting for the stream.",
    ),
]
_SMOOTHING = Range(
    "0 <= label_smoothing and label_smoothing <= 1", "label_smoothing must be between 0 and 1"
)
_FULL_SIZE_OPTIONS = Options(
    "cross_entropy",
    _OF_ENTROPY,
    range=_SMOOTHING,
    c_order="weight ignore_index label_smoothing reduction check_range",
)
_FULL_SIZE = Operator(
    "cross_entropy",
    [
        _FULL_SIZE_OPTIONS,
        Function(
            "cross_entropy",
            [*OPERANDS, _LOSS, Output("record", "flat(2, wide(input))", is_optional=True)],
            _FULL_SIZE_OPTIONS,
            "Of logits that have the labels' size. The loss is float32, or float64 for float64. It "
            "has the target's shape, or rank 0 when reduced. `record` is two contiguous numbers of "
            "that type, for the gradient.",
        ),
        Function(
            "cross_entropy_backward",
            [Input("grad_output"), *OPERANDS, Input("record"), _GRAD_INPUT],
            _FULL_SIZE_OPTIONS,
            "Pixels that are ignored get 0.",
        ),
    ],
    kernels=[
        _in_tiles("cross_entropy", "full_size", "cross_entropy"),
        _in_tiles("cross_entropy_backward", "full_size", "cross_entropy_gradient"),
    ],
    signature=Signature(
        "cross_entropy",
        "input: Tensor, target: Tensor, weight: Weights = None, size_average: bool | None = None, "
        f"ignore_index: int = -100, reduce: bool | None = None, {_REDUCTION}, "
        "label_smoothing: float = 0.0",
        "The cross entropy of class indices and logits with 1 to 3 spatial axes.",
        of_numpy="NDArray[Any]",
    ),
    modules=[
        Module(
            "CrossEntropyLoss",
            "input, target, weight=self.weight, ignore_index=self.ignore_index, "
            "reduction=self.reduction, label_smoothing=self.label_smoothing",
        )
    ],
)

_ENTROPY_OPTIONS = Options(
    "interpolate_cross_entropy",
    [_RESIZE, *_OF_ENTROPY],
    range=_SMOOTHING,
    c_order=f"resize {_FULL_SIZE_OPTIONS.c_order}",
)
_RECORD = Output("record", "flat(2 * count(target) + 2, wide(input))", is_optional=True)
_CROSS_ENTROPY = Operator(
    "interpolate_cross_entropy",
    [
        _ENTROPY_OPTIONS,
        ShapeFunction(
            "interpolate_cross_entropy_record_shape",
            ["target_shape"],
            "record_shape",
            doc="Of what the forward keeps for the gradient. It has one axis and the loss's type, "
            "and is contiguous.",
        ),
        Function(
            "interpolate_cross_entropy",
            [*OPERANDS, _LOSS, _RECORD],
            _ENTROPY_OPTIONS,
            "The loss is as for cross_entropy.",
        ),
        Function(
            "interpolate_cross_entropy_backward",
            [Input("grad_output"), *OPERANDS, Input("record"), _GRAD_INPUT],
            _ENTROPY_OPTIONS,
            "It has the same bits on every run. Pixels that are ignored add nothing.",
        ),
    ],
    kernels=[
        _kernel("cross_entropy", "softmax", "cross_entropy"),
        _kernel("cross_entropy_backward", "softmax", "cross_entropy_gradient", "Together"),
    ],
    also_launches=["cross_entropy"],
    signature=Signature(
        "interpolate_cross_entropy",
        "input: Tensor, target: Tensor, weight: Weights = None, ignore_index: int = -100, "
        f"{_REDUCTION}, label_smoothing: float = 0.0, {_ENLARGING}, *, "
        f"return_argmax: bool = False, {_WINDOW}",
        "The cross entropy of class indices and the input at their size, in float32 or float64.",
        pair="return_argmax",
        module="InterpolateCrossEntropyLoss",
    ),
)

_BINARY_OPTIONS = Options(
    "interpolate_bce_with_logits",
    [
        _RESIZE,
        REDUCTION,
        Option(
            "weight",
            TENSOR,
            doc="Both broadcast from the right, so one for each class is (C, 1, 1) in 2-D.",
        ),
        Option("pos_weight", TENSOR),
        Option(
            "focal_gamma",
            REAL,
            0.0,
            "It scales each term by (1 - q)^gamma, with q = t sigmoid(z) + (1 - t) sigmoid(-z).",
        ),
    ],
    range=Range(
        "0 <= focal_gamma and focal_gamma < INFINITY", "focal_gamma must be finite and not negative"
    ),
)
_BINARY = "interpolate_binary_cross_entropy_with_logits"
_BINARY_LOSS = Operator(
    _BINARY,
    [
        _BINARY_OPTIONS,
        Function(
            _BINARY,
            [*OPERANDS, _LOSS],
            _BINARY_OPTIONS,
            "The target has the input's N and C. It and the weights may each have any float type, "
            "bool or uint8. The loss is as for cross entropy.",
        ),
        Function(
            f"{_BINARY}_backward", [Input("grad_output"), *OPERANDS, _GRAD_INPUT], _BINARY_OPTIONS
        ),
    ],
    kernels=[
        _kernel("binary_loss", "logits", "binary_loss"),
        _kernel("binary_loss_sums", "logit_sums", "binary_loss_sums", "Apart"),
        _kernel("binary_loss_backward", "logits", "binary_loss_gradient", "Apart"),
    ],
    also_launches=["binary_cross_entropy_with_logits"],
    signature=Signature(
        _BINARY,
        "input: Tensor, target: Tensor, weight: Weights = None, pos_weight: Weights = None, "
        f"{_REDUCTION}, {_ENLARGING}, *, focal_gamma: float = 0.0, {_WINDOW}",
        "The binary loss of the input enlarged to the target's size. focal_gamma makes it focal.",
        module="InterpolateBCEWithLogitsLoss",
    ),
)

_OVERLAP_OPTIONS = Options(
    "interpolate_overlap",
    [
        _RESIZE,
        _IGNORE_INDEX,
        Option("check_range", FLAG, False, "Of labels, as for cross entropy."),
    ],
    doc="`ignore_index` is a label, or a value of a binary target.",
    c_order="resize check_range ignore_index",
)
_OVERLAP = Operator(
    "interpolate_overlap",
    [
        _OVERLAP_OPTIONS,
        Function(
            "interpolate_overlap",
            [*OPERANDS, Output("sums", "per_plane(input, 3, wide(input))")],
            _OVERLAP_OPTIONS,
            "`sums` is (N, C, 3), in the type of a loss: the sums over pixels of p, p t and t. For "
            "labels, p is the softmax and t is one-hot. For a target as the binary loss takes it, "
            "p is the sigmoid.",
        ),
        Function(
            "interpolate_overlap_backward",
            [Input("grad_sums"), *OPERANDS, _GRAD_INPUT],
            _OVERLAP_OPTIONS,
        ),
    ],
    kernels=[
        _kernel("softmax", "softmax", "softmax"),
        _kernel("softmax_overlap", "softmax", "softmax_overlap", "Together"),
        _kernel("softmax_overlap_backward", "softmax", "softmax_overlap_gradient", "Together"),
        _kernel("sigmoid_overlap", "logit_sums", "sigmoid_overlap", "Apart"),
        _kernel("sigmoid_overlap_backward", "logits", "sigmoid_overlap_gradient", "Apart"),
        _in_tiles("overlap", "full_size_overlap", "overlap"),
        _in_tiles("overlap_backward", "full_size_overlap", "overlap_gradient"),
    ],
    signature=Signature(
        "interpolate_overlap",
        f"input: Tensor, target: Tensor, ignore_index: int = -100, {_ENLARGING}, *, {_WINDOW}",
        "(N, C, 3): the sums over pixels of p, p * t and t, for Dice and its kin. For class "
        "indices p is the softmax. For a target with a C axis, or one class, it is the sigmoid.",
        module="InterpolateOverlap",
    ),
)

_DOC = """
Labels and losses at full resolution, from logits of the shape (N, C, then 1 to 3 spatial axes).

Each but cross_entropy resizes the logits as interpolate does, in float32 or float64, and never
rounds or stores them. Labels have the shape (N, spatial...), and the type uint8, int16, int32 or
int64.
"""
_OPERATORS = _ARGMAX, _THRESHOLD, _FULL_SIZE, _CROSS_ENTROPY, _BINARY_LOSS, _OVERLAP

LOGITS = Family(
    "logits",
    [INTERPOLATE, LOSSES],
    ["logits", "full_size", "resample"],
    headers=[Header("logits", _DOC, _OPERATORS, includes=["interpolate", "losses"])],
    kernels=[
        Kernel("logits_gaps", "logit_lists", "gaps_kernel"),
        Kernel("logits_composition", "logit_lists", "composition_kernel"),
        Kernel("logits_bad_labels", "bad_labels", "bad_labels_kernel"),
    ],
)
