from compiler.glue.description import *

from .shared import CORE

_MODE = Enum(
    "SamplingMode",
    ["Bilinear", "Nearest", "Bicubic", "Labels"],
    "HALOKERN_SAMPLING_",
    "Each serves pictures and volumes. Nearest rounds ties to even, and takes any type. Labels "
    "takes integers: it gives the one whose corners have the largest sum of linear weights, and of "
    "equals the lowest.",
)
_PADDING = Enum(
    "PaddingMode",
    ["Zeros", "Border", "Reflection"],
    "HALOKERN_PADDING_",
    "What lies outside the input. A position that is not finite lies outside.",
)
_COORDINATES = Enum(
    "CoordinateSystem",
    ["Normalized", "Pixels", "Offsets"],
    "HALOKERN_COORDINATES_",
    "What a grid holds: places from -1 to 1, indices of the input, or steps from the output's own "
    "index.",
)
_SHARED = [
    Option("mode", _MODE, "Bilinear"),
    Option("padding_mode", _PADDING, "Zeros"),
    Option(
        "align_corners",
        FLAG,
        False,
        "Whether -1 and 1, and the mirrors of a reflection, are the centres of the outermost "
        "pixels and not their edges.",
    ),
]
_RESULT = "sampled(input, {}, channels_last)"
_BACKWARD = "It has the same bits on every run, and computes only the gradients that it is given."


def _sampler(
    name: str, source: str, options: Options, size: str, doc: str, signature: Signature
) -> Operator:
    """`source` names the tensor that gives the positions, and `size` has the result's."""
    takes = "bool channels_last" + (", SymInt[] size" if size == "size" else "")
    forward = Function(
        name,
        [Input("input"), Input(source), Output("output", _RESULT.format(size))],
        options,
        doc,
        Torch(takes),
    )
    of_input = "laid_out(input, type_of(input), channels_last)"
    gradients = [
        Output("grad_input", of_input, is_optional=True, when="of_input"),
        Output(f"grad_{source}", f"like({source})", is_optional=True, when="of_positions"),
    ]
    backward = Function(
        f"{name}_backward",
        [Input("grad_output"), Input("input"), Input(source), *gradients],
        options,
        _BACKWARD,
        Torch("bool channels_last, bool of_input, bool of_positions"),
    )
    enums = [_MODE, _PADDING, _COORDINATES] if source == "grid" else []
    return Operator(
        name,
        [*enums, options, forward, backward],
        signature=signature,
        is_switched=source == "grid",
    )


_MODES = 'mode: SamplingMode = "bilinear", padding_mode: PaddingMode = "zeros"'
_OPERATORS = [
    _sampler(
        "grid_sample",
        "grid",
        Options("grid_sample", [*_SHARED, Option("coordinates", _COORDINATES, "Normalized")]),
        "points_of(grid)",
        "`grid` is (N, H, W, 2) or (N, D, H, W, 3), with x first. It has the input's type, or is "
        "float32 beside 16-bit floats and integers.",
        Signature(
            "grid_sample",
            f"input: Tensor, grid: Tensor, {_MODES}, align_corners: bool | None = None, *, "
            'coordinates: Coordinates = "normalized"',
            "The input at the grid's positions, with gradients that repeat exactly.",
            of_numpy="NDArray[Any]",
            takes_integers=True,
        ),
    ),
    _sampler(
        "warp_affine",
        "theta",
        Options("warp_affine", _SHARED),
        "size",
        "`theta` is (N, 2, 3) or (N, 3, 4), and maps the output's normalized coordinates to the "
        "input's. It is float32, or float64 for float64.",
        Signature(
            "warp_affine",
            f"input: Tensor, theta: Tensor, size: Size, {_MODES}, align_corners: bool = False",
            "grid_sample(input, affine_grid(theta, (N, C, *size))), with no stored grid.",
            of_numpy="NDArray[Any]",
            takes_integers=True,
        ),
    ),
]
_DOC = """
Sampling of a picture (N, C, H, W) or a volume (N, C, D, H, W) at any positions. The output has the
input's N and C, and one pixel for each position. Positions are worked out in float32, or in float64
for a float64 input.
"""

SAMPLING = Family(
    "sampling",
    [CORE],
    ["sampling"],
    headers=[Header("sampling", _DOC, _OPERATORS)],
    kernels=[
        Kernel(f"sampling_{name}", f"sampling_{name}")
        for name in ("forward", "labels", "slopes", "affine_sums", "scatter")
        + ("largest", "atomic_scatter", "tiled_scatter", "finish")
    ],
)
