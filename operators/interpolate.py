from compiler.glue.description import *

from .shared import RESAMPLE_CORE

MODE = Enum(
    "InterpolationMode",
    ["Nearest", "NearestExact", "Area", "Linear", "Bilinear", "Trilinear"]
    + ["Cubic", "Bicubic", "Tricubic", "Lanczos"],
    "HALOKERN_",
    "Linear and cubic serve any rank, and the two after each also check it. Lanczos needs "
    "`antialias`.",
)
MODES = list_of(Kind(MODE.name, "int32_t", "int"))
SIZE = "SymInt[] size"  # of the result's spatial axes

_BESIDE_THE_MODES = Text(
    cpp="""
// A part of an axis, in pixels from its edge: {0, length} is all of it.
struct Interval {
  double start = 0, stop = 0;
};
""",
    c="""
/* As PyTorch spells it, or null past the last mode. */
const char* halokern_mode_name(int32_t mode);
""",
)
_OPTIONS = Options(
    "interpolate",
    [
        Option("mode", MODE, "Nearest"),
        Option("align_corners", FLAG, False),
        Option("antialias", FLAG, False),
        Option(
            "scale_factor",
            list_of(REAL),
            doc="One factor for all spatial axes, or one each. The output view always gives the "
            "size; a factor must agree with it, and sets the distance between samples unless it is "
            "recomputed.",
        ),
        Option("recompute_scale_factor", FLAG, False),
        Option(
            "modes",
            MODES,
            doc="In place of `mode`, one for each spatial axis. `align_corners` and `antialias` "
            "then act on the axes that take them.",
        ),
        Option(
            "window",
            INTERVALS,
            doc="The part of the input to resize: one interval for each spatial axis. Taps may "
            "reach out of it. It takes no factor, no `align_corners` and no area mode.",
        ),
    ],
    doc="The forward and the backward take the same options.",
    c_order="mode align_corners antialias recompute_scale_factor scale_factor modes window",
)
_SIZED = Torch(SIZE, omits="recompute_scale_factor")

_INTERPOLATE = Operator(
    "interpolate",
    [
        MODE,
        _BESIDE_THE_MODES,
        _OPTIONS,
        ShapeFunction(
            "interpolate_shape",
            ["input_shape"],
            "output_shape",
            _OPTIONS,
            "The output's shape, from either `size` (one for all spatial axes, or one each) or the "
            "options' scale factor.",
            takes_size=True,
        ),
        ShapeFunction(
            "interpolate_like_shape",
            ["input_shape", "like_shape"],
            "output_shape",
            doc="The input's N and C, with the spatial sizes of `like_shape`.",
        ),
        Function(
            "interpolate",
            [Input("input"), Output("output", "resized(input, size)")],
            _OPTIONS,
            torch=_SIZED,
        ),
        Function(
            "interpolate_backward",
            [Input("grad_output"), Output("grad_input", "resized(grad_output, size)")],
            _OPTIONS,
            "The exact transpose of the forward, with the same bits on every run.",
            _SIZED,
        ),
        Function(
            "interpolate_like",
            [Input("input"), Input("like"), Output("output")],
            _OPTIONS,
            "Resizes to the spatial sizes of `like`, of which only the shape is read. It takes no "
            "factor.",
        ),
        Function(
            "interpolate_like_backward",
            [Input("grad_output"), Input("like"), Output("grad_input")],
            _OPTIONS,
        ),
    ],
    also_launches=["interpolate_argmax", "interpolate_cross_entropy", "interpolate_overlap"]
    + ["interpolate_binary_cross_entropy_with_logits"],
    functional=["interpolate", "interpolate_like"],
    modules=[
        Module(
            "Upsample",
            "input, self.size, self.scale_factor, self.mode, self.align_corners, "
            "self.recompute_scale_factor",
            subclasses=["UpsamplingNearest2d", "UpsamplingBilinear2d"],
        )
    ],
)

_POOL_OPTIONS = Options("adaptive_avg_pool")
_POOLING = [
    Operator(
        "adaptive_avg_pool",
        [
            _POOL_OPTIONS,
            Function(
                "adaptive_avg_pool",
                [Input("input"), Output("output")],
                _POOL_OPTIONS,
                "Each output is the mean of the inputs that it overlaps.",
            ),
            Function(
                "adaptive_avg_pool_backward",
                [Input("grad_output"), Output("grad_input")],
                _POOL_OPTIONS,
            ),
        ],
        also_launches=["interpolate"],
    ),
    *(
        Operator(
            f"adaptive_avg_pool{rank}d",
            [],
            also_launches=["interpolate"],
            signature=Signature(
                f"adaptive_avg_pool{rank}d",
                "input: Tensor, output_size: PooledSize",
                'interpolate in the mode "area". A size of None is the input\'s.',
                of_numpy="NDArray[Any]",
            ),
            modules=[Module(f"AdaptiveAvgPool{rank}d", "input, self.output_size")],
        )
        for rank in (1, 2, 3)
    ),
]
_POOLING_DOC = """
Adaptive average pooling of a tensor of the shape (N, C, then 1 to 3 spatial axes). It is
interpolate in the mode Area, under PyTorch's name.
"""

_COORDINATES = (
    *("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric"),
    *("tf_crop_and_resize", "tf_half_pixel_for_nn"),
)
_ONNX_OPTIONS = Options(
    "onnx_resize",
    [
        Option(
            "roi",
            list_of(REAL),
            doc='All starts and then all ends, as shares of an axis, for "tf_crop_and_resize".',
        ),
        Option(
            "scales",
            list_of(FLOAT),
            doc="Either this or `sizes` has a value for each axis, or for each of `axes`.",
        ),
        Option("sizes", DIMS),
        Option("axes", DIMS),
        Option("mode", STRING, choices=("nearest", "linear", "cubic")),
        Option(
            "coordinate_transformation_mode",
            STRING,
            doc="The last is opset 11's.",
            choices=_COORDINATES,
        ),
        Option(
            "nearest_mode",
            STRING,
            choices=("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
        ),
        Option(
            "keep_aspect_ratio_policy", STRING, choices=("stretch", "not_larger", "not_smaller")
        ),
        Option("antialias", FLAG, False),
        Option("exclude_outside", FLAG, False),
        Option("cubic_coeff_a", FLOAT, -0.75),
        Option("extrapolation_value", FLOAT, 0.0),
    ],
    doc="The node's inputs after X, and its attributes, with the standard's names and defaults.",
    range=Range(
        "-INFINITY < cubic_coeff_a and cubic_coeff_a < INFINITY", "cubic_coeff_a must be finite"
    ),
)
_SHAPED = Torch("SymInt[] shape")

_ONNX_RESIZE = Operator(
    "onnx_resize",
    [
        _ONNX_OPTIONS,
        ShapeFunction("onnx_resize_shape", ["input_shape"], "output_shape", _ONNX_OPTIONS),
        Function(
            "onnx_resize",
            [Input("input"), Output("output", "reshaped(input, shape)")],
            _ONNX_OPTIONS,
            torch=_SHAPED,
        ),
        Function(
            "onnx_resize_backward",
            [Input("grad_output"), Output("grad_input", "reshaped(grad_output, shape)")],
            _ONNX_OPTIONS,
            "The exact transpose of the forward, to which extrapolated outputs add nothing.",
            _SHAPED,
        ),
    ],
    functional=["onnx_resize"],
)

_DOC = """
Resizing of tensors of shape (N, C, then 1 to 3 spatial axes), in any layout.

The four float types work forward and backward. uint8 works forward, and the nearest modes copy any
type.
"""
_ONNX_DOC = """
ONNX's Resize of opset 19, on any 1 to 3 axes of a tensor of any rank and layout.

The four float types work forward and backward. uint8 works forward, and "nearest" copies any type.
docs/onnx-resize.md says where the standard's text and its reference disagree.
"""

INTERPOLATE = Family(
    "interpolate",
    [RESAMPLE_CORE],
    ["resample"],
    headers=[
        Header("interpolate", _DOC, [_INTERPOLATE]),
        Header("onnx_resize", _ONNX_DOC, [_ONNX_RESIZE]),
        Header("pooling", _POOLING_DOC, _POOLING),
    ],
    kernels=[
        Kernel("resample_expand", "staged"),
        Kernel("resample_shrink", "staged"),
        *(
            Kernel(f"resample_{build}", build)
            for build in ("totals", "tables", "direct", "nearest", "sliding", "spread", "collect")
            + ("fold", "gather", "scatter")
        ),
    ],
)
