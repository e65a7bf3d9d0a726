"""Times each convention beside the plain resize of the same shapes, and on the CPU times
onnx_resize beside ONNX Runtime. See docs/performance.md."""

import argparse
import math
import statistics
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from peers import backward_timer, forward_timer
from timing import BYTES_IN_ROTATION, kernel_timer, median_seconds
from torch import Tensor

import halokern.arrays as A
import halokern.functional as H
from halokern._torch.portable.interpolate import interpolate
from halokern._torch.portable.onnx_resize import onnx_resize

Call = dict[str, Any]
COORDINATES = "coordinate_transformation_mode"
CROP = {COORDINATES: "tf_crop_and_resize"}

GROWING, SHRINKING = ((8, 64, 96, 96), (232, 232)), ((16, 3, 720, 1280), (288, 512))
VOLUME = (2, 16, 40, 64, 64), (56, 152, 152)
LINEAR, ANTIALIAS = {"mode": "linear"}, {"mode": "linear", "antialias": True}


def inner(shape: tuple[int, ...]) -> list[tuple[float, float]]:
    return [(0.7, length - 1.4) for length in shape[2:]]


# The shapes, the plain call's arguments, and the convention's. With "axes", it is ONNX's.
ONNX: Call = {"axes": [2, 3]}
PAIRS: dict[str, tuple[Any, Call, Call]] = {
    "window, linear": (GROWING, LINEAR, LINEAR | {"window": inner(GROWING[0])}),
    "window, nearest": (GROWING, {}, {"window": inner(GROWING[0])}),
    "window, antialias": (SHRINKING, ANTIALIAS, ANTIALIAS | {"window": inner(SHRINKING[0])}),
    "modes of a volume": (VOLUME, LINEAR, {"mode": ("nearest-exact", "linear", "linear")}),
    "modes of a picture": (GROWING, {"mode": "cubic"}, {"mode": ("linear", "cubic")}),
    "ONNX nearest": (GROWING, {}, ONNX),
    "ONNX asymmetric": (GROWING, LINEAR, ONNX | LINEAR | {COORDINATES: "asymmetric"}),
    "ONNX cubic of -0.5": (
        GROWING,
        {"mode": "cubic"},
        ONNX | {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1},
    ),
    "ONNX antialias": (SHRINKING, ANTIALIAS, ONNX | ANTIALIAS),
    "ONNX crop": (GROWING, LINEAR, ONNX | LINEAR | CROP | {"roi": [0.01, 0.02, 0.99, 1]}),
    "ONNX crop past the edge": (
        GROWING,
        LINEAR,
        ONNX | LINEAR | CROP | {"roi": [-0.05, -0.03, 0.98, 1.02]},
    ),
    "ONNX nearest by 2": (((8, 256, 64, 64), (128, 128)), {}, ONNX),
    "ONNX asymmetric by 2": (
        ((8, 256, 64, 64), (128, 128)),
        LINEAR,
        ONNX | LINEAR | {COORDINATES: "asymmetric"},
    ),
}

FLOOR = {COORDINATES: "asymmetric", "nearest_mode": "floor"}
CORNERS = LINEAR | {COORDINATES: "align_corners"}
# Resize nodes as the exports of public models have them.
NODES: dict[str, tuple[tuple[int, ...], tuple[int, ...], Call]] = {
    "YOLOv8 neck": ((1, 256, 40, 40), (80, 80), FLOOR),
    "Mask R-CNN pyramid": ((1, 256, 100, 136), (200, 272), FLOOR),
    "Stable Diffusion decoder": ((1, 512, 128, 128), (256, 256), FLOOR),
    "U-Net decoder": ((1, 128, 128, 128), (256, 256), LINEAR),
    "DeepLabV3 logits": ((1, 21, 65, 65), (520, 520), LINEAR),
    "SegFormer head": ((1, 256, 16, 16), (128, 128), LINEAR),
    "Depth Anything head": ((1, 32, 296, 296), (518, 518), CORNERS),
    "DINOv2 position grid": ((1, 768, 37, 37), (16, 16), {"mode": "cubic"}),
    "ImageNet picture": ((1, 3, 1080, 1920), (224, 224), ANTIALIAS),
    "3-D U-Net decoder": ((1, 32, 32, 48, 48), (64, 96, 96), LINEAR),
}


def resizes(size: tuple[int, ...], call: Call) -> list["partial[Tensor]"]:
    """Our function, and the same in PyTorch's operators."""
    if "axes" in call:
        return [partial(f, sizes=size, **call) for f in (H.onnx_resize, onnx_resize)]
    return [partial(f, size=size, **call) for f in (H.interpolate, interpolate)]


def check(x: Tensor, ours: Callable[..., Tensor], theirs: Callable[..., Tensor]) -> None:
    wide = x.detach()[-1:, -2:].double().requires_grad_()
    y, expected = ours(x), theirs(wide)
    g = torch.rand_like(y)
    (dx,), (expected_dx,) = (
        torch.autograd.grad(y, x, g),
        torch.autograd.grad(expected, wide, g[-1:, -2:].double()),
    )
    tolerance = 16 * torch.finfo(x.dtype).eps
    for actual, wanted in ((y, expected), (dx, expected_dx)):
        torch.testing.assert_close(
            actual[-1:, -2:].double(), wanted, rtol=tolerance, atol=tolerance
        )


def speeds(name: str, channels_last: bool, flags: argparse.Namespace) -> list[float]:
    """The convention's speed over the plain call's, forward and backward."""
    (shape, size), plain, call = PAIRS[name]

    def new_input() -> Tensor:
        x = torch.rand(shape, dtype=getattr(torch, flags.dtype), device=flags.device)
        return (
            x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x
        ).requires_grad_()

    ours, theirs = resizes(size, call)
    check(x := new_input(), ours, theirs)
    count = max(2, math.ceil(BYTES_IN_ROTATION / (x.nbytes + ours(x).nbytes)))
    sets, ratios = [[new_input()] for _ in range(count)], []
    for make_timer in (forward_timer, backward_timer):
        timers = [make_timer(f, sets, flags.device) for f in (resizes(size, plain)[0], ours)]
        usual, own = median_seconds(timers, flags.device, flags.seconds)
        ratios.append(usual / own)
    return ratios


def beside_the_plain_calls(flags: argparse.Namespace) -> None:
    print(f"{'speed over the plain call':28}{'channels-first':>20}{'channels-last':>20}")
    every = []
    for name in PAIRS:
        ratios = [*speeds(name, False, flags), *speeds(name, True, flags)]
        every += ratios
        print(f"{name:28}" + "{:13.2f} /{:5.2f}{:13.2f} /{:5.2f}".format(*ratios), flush=True)
    print(f"forward / backward; geometric mean {statistics.geometric_mean(every):.2f}\n")


def session_of(sizes: list[int], attributes: Call, threads: int) -> Any:
    node = onnx.helper.make_node("Resize", ["X", "", "", "sizes"], ["Y"], **attributes)
    x, y = ([onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None)] for n in "XY")
    constant = onnx.numpy_helper.from_array(np.array(sizes), "sizes")
    model = onnx.helper.make_model(
        onnx.helper.make_graph([node], "resize", x, y, [constant]),
        opset_imports=[onnx.helper.make_opsetid("", 19)],
        ir_version=9,
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its idle threads would otherwise spin through our turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, ["CPUExecutionProvider"]
    )


def beside_onnx_runtime(flags: argparse.Namespace) -> None:
    peer = f"ONNX Runtime {onnxruntime.__version__}"
    print(f"{'microseconds, float32':28}{'halokern':>10}{peer:>22}")
    speedups = []
    for name, (shape, size, attributes) in NODES.items():
        x, sizes = torch.rand(shape).numpy(), [*shape[:2], *size]
        session = session_of(
            sizes, {k: int(v) if v is True else v for k, v in attributes.items()}, flags.threads
        )
        outputs = [np.zeros(sizes, np.float32) for _ in range(2)]
        binding = session.io_binding()
        binding.bind_cpu_input("X", x)
        binding.bind_output("Y", "cpu", 0, np.float32, sizes, outputs[1].ctypes.data)
        calls = [
            partial(
                A.onnx_resize, x, sizes=sizes, out=outputs[0], threads=flags.threads, **attributes
            ),
            partial(session.run_with_iobinding, binding),
        ]
        timers = [kernel_timer([call] * 4, "cpu") for call in calls]
        np.testing.assert_allclose(outputs[0], outputs[1], atol=1e-4)
        ours, theirs = (t / 4 for t in median_seconds(timers, "cpu", flags.seconds))
        speedups.append(theirs / ours)
        print(f"{name:28}{1e6 * ours:10.0f}{1e6 * theirs:22.0f}{speedups[-1]:8.2f}x", flush=True)
    print(f"geometric mean {statistics.geometric_mean(speedups):.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser("./run bench --conventions", description=__doc__)
    usual = "cuda" if torch.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=usual)
    parser.add_argument("--dtype", choices=["float16", "bfloat16", "float32"], default="float32")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--seconds", type=float, default=0.1, help="how long to repeat each timing")
    parser.add_argument("--only", choices=["plain", "onnxruntime"], help="one of the comparisons")
    flags = parser.parse_args()
    torch.set_num_threads(flags.threads)
    if flags.device == "cuda":
        torch.cuda.set_stream(torch.cuda.Stream())  # a backward is captured on its forward's stream
    print(
        torch.cuda.get_device_name() if flags.device == "cuda" else f"{flags.threads} CPU threads"
    )
    if flags.only != "onnxruntime":
        beside_the_plain_calls(flags)
    if flags.only == "onnxruntime" or (flags.only is None and flags.device == "cpu"):
        beside_onnx_runtime(flags)


if __name__ == "__main__":
    main()
