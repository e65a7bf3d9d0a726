"""halokern.pictures, against the libraries and the recipes that it stands in for."""

import os
import re
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import skimage.data
import torch
from conftest import NEEDS_GPU
from PIL import Image

from halokern.pictures import center_crop, letterbox, prepare

ROOT = Path(__file__).parents[3]
# ./run installs each release that has an order of its own into a folder there.
PILLOWS = Path(os.environ.get("HALOKERN_PILLOWS", ROOT / ".tools/python"))


@pytest.mark.parametrize("like", ["pillow13", "pillow12", "pillow11", "opencv", "torchvision"])
@pytest.mark.parametrize(
    "target", ["baseline", "avx2", "avx512", pytest.param("cuda", marks=NEEDS_GPU)]
)
def test_no_byte_differs_from_the_library(like, target):
    if target == "avx512" and torch.backends.cpu.get_cpu_capability() != "AVX512":
        pytest.skip("this CPU lacks the instruction set")
    paths = [PILLOWS / like, *sys.path]
    result = subprocess.run(
        [
            sys.executable,
            Path(__file__).with_name("picture_oracles.py"),
            like,
            "cuda" if target == "cuda" else "cpu",
        ],
        env=os.environ
        | {"HALOKERN_CPU_TARGET": target, "PYTHONPATH": os.pathsep.join(map(str, paths))},
        capture_output=True,
        text=True,
        check=False,
    )
    assert "cases agree" in result.stdout, result.stderr


@pytest.fixture(scope="module")
def photographs():
    """Wide, tall, square and small ones, with margins both odd and even."""
    cat, coffee, rocket = skimage.data.chelsea(), skimage.data.coffee(), skimage.data.rocket()
    slices = [coffee[:, 100:333], rocket[:301, 1:], cat[40:190, 100:290], rocket[3:, :615]]
    return [skimage.data.astronaut(), cat, coffee, rocket, *slices]


def recipe(heading, pictures, device):
    """Runs the code under that heading of the docs."""
    page = (ROOT / "docs/pictures.md").read_text()
    code = re.search(rf"\*\*{heading}.*?```python\n(.*?)```", page, re.S)[1]
    names = {"prepare": prepare, "center_crop": center_crop, "letterbox": letterbox}
    names["pictures"] = [torch.from_numpy(picture).to(device) for picture in pictures]
    exec(code, names)
    return names["batch"].cpu()


def test_torchvisions_imagenet_preset(photographs, device):
    from torchvision.models import ResNet50_Weights

    preset = ResNet50_Weights.IMAGENET1K_V1.transforms()
    expected = torch.stack([preset(Image.fromarray(picture)) for picture in photographs])
    assert torch.equal(recipe("torchvision", photographs, device), expected)


def test_the_clip_processor_of_transformers(photographs, device):
    from transformers import CLIPImageProcessorPil

    images = [Image.fromarray(picture) for picture in photographs]
    expected = CLIPImageProcessorPil()(images, return_tensors="pt").pixel_values
    assert torch.equal(recipe("Transformers", photographs, device), expected)


def test_a_yolo_letterbox_on_opencv(photographs, device):
    def boxed(picture):
        scale = 640 / max(picture.shape[:2])
        height, width = (round(side * scale) for side in picture.shape[:2])
        margins = [round((640 - n) / 2 + nudge) for n in (height, width) for nudge in (-0.1, 0.1)]
        resized = cv2.resize(picture, (width, height), interpolation=cv2.INTER_LINEAR)
        return cv2.copyMakeBorder(resized, *margins, cv2.BORDER_CONSTANT, value=(114, 114, 114))

    in_bgr = [cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) for picture in photographs]
    expected = torch.from_numpy(np.stack([boxed(picture) for picture in in_bgr]))
    expected = expected.flip(3).permute(0, 3, 1, 2).float() / 255
    assert torch.equal(recipe("A YOLO", in_bgr, device), expected)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_the_loader_of_the_docs_works_in_forked_workers(photographs):
    page = (ROOT / "docs/pictures.md").read_text()
    code = re.search(r"## In a DataLoader.*?```python\n(.*?)```", page, re.S)[1]
    names = {"dataset": [(Image.fromarray(p), n) for n, p in enumerate(photographs * 9)]}
    exec(f"from halokern.pictures import *\n{code}", names)
    expected = recipe("torchvision", photographs, "cpu")  # and the pool has started
    batches = list(names["loader"])
    assert sum(len(labels) for _, labels in batches) == len(names["dataset"])
    for batch, labels in batches:
        assert torch.equal(batch, expected[labels % len(photographs)])


def test_a_crop_larger_than_its_picture_is_padded_as_each_library_does(photographs):
    from torchvision.transforms import CenterCrop, Compose, Resize
    from transformers import CLIPImageProcessorPil

    images, size = [Image.fromarray(picture) for picture in photographs], (75, 62)
    steps = Compose([Resize(50, Image.BICUBIC), CenterCrop(size), np.asarray])
    ours = prepare(photographs, size, **center_crop(photographs, size, 50))
    assert np.array_equal(ours.transpose(0, 2, 3, 1), np.stack([*map(steps, images)]))

    processor = CLIPImageProcessorPil(
        size={"shortest_edge": 50},
        crop_size={"height": 75, "width": 62},
        do_rescale=False,
        do_normalize=False,
    )
    ours = prepare(photographs, size, **center_crop(photographs, size, 50, like="transformers"))
    assert np.array_equal(ours, processor(images, return_tensors="np").pixel_values)


def test_a_letterbox_may_keep_small_pictures_small():
    pictures = [np.zeros(shape, np.uint8) for shape in ((100, 51, 3), (2, 9000, 3))]
    assert letterbox(pictures, (320, 640), scale_up=False) == {
        "resized": [(100, 51), (1, 640)],
        "offsets": [(110, 294), (159, 0)],
    }


VIEWS = {
    "crop": lambda p: p[7:-20, 31:-2],
    "RGB of RGBA": lambda p: np.dstack([p, p[..., :1]])[..., :3],
    "BGR": lambda p: p[..., ::-1],
    "planar": lambda p: np.ascontiguousarray(p.transpose(2, 0, 1)).transpose(1, 2, 0),
    "mirrored": lambda p: p[::-1, ::-1],
    "rotated": np.rot90,
    "grey as RGB": lambda p: np.broadcast_to(p[..., :1], p.shape),
    "every third": lambda p: p[::3, ::3],
}


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_gives_the_bytes_of_its_copy(photographs, view):
    views = [VIEWS[view](picture) for picture in photographs]
    for mode in ("nearest", "bicubic"):
        assert np.array_equal(
            prepare(views, (96, 200), mode), prepare([v.copy() for v in views], (96, 200), mode)
        )


def test_the_steps_come_in_their_order(photographs, device):
    cat = photographs[1]
    expected = np.full((40, 50, 3), (3, 2, 1), np.uint8)
    expected[5:35] = np.asarray(Image.fromarray(cat).resize((70, 30)))[:, ::-1][:, 4:54]
    expected = (torch.from_numpy(expected).flip(2) / 255 - torch.tensor([0.1, 0.2, 0.3])) / 0.7
    batch = prepare(
        [torch.from_numpy(cat).to(device)],
        (40, 50),
        resized=np.array([[30, 70]]),
        offsets=torch.tensor([[5, -4]]),
        flips=np.array([True]),
        fill=(1, 2, 3),
        channels=(2, 1, 0),
        mean=torch.tensor([0.1, 0.2, 0.3]),
        std=0.7,
        dtype=torch.bfloat16,
        channels_last=True,
    )
    assert batch.device.type == device and batch.is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(batch[0].cpu(), expected.permute(2, 0, 1).bfloat16())


def test_the_type_follows_the_arguments(photographs):
    cat = photographs[1:2]
    levels = prepare(cat, 8)
    assert isinstance(levels, np.ndarray) and levels.dtype == np.uint8 and levels.flags.c_contiguous
    shares = levels.astype(np.float32) / 255
    for how, dtype in (
        ({"std": 1}, "f4"),
        ({"dtype": np.float16}, "f2"),
        ({"dtype": "float64"}, "f8"),
    ):
        np.testing.assert_array_equal(prepare(cat, 8, **how), shares.astype(dtype), strict=True)
    assert prepare(cat, 8, channels_last=True).transpose(0, 2, 3, 1).flags.c_contiguous
    assert np.array_equal(prepare(np.stack(cat * 2), 8), np.concatenate([levels] * 2))

    whole = torch.zeros(3, 4, 8, 8)
    assert prepare(cat, 8, out=(part := whole[1:2, :3])) is part
    assert np.array_equal(part, shares) and whole.count_nonzero() == np.count_nonzero(levels)
    assert whole._version > 0


@pytest.mark.parametrize("mode", ["RGB", "L", "1", "RGBA", "LA", "CMYK"])
def test_a_pillow_image_gives_its_own_resize(photographs, mode):
    image = Image.fromarray(np.dstack([photographs[1], photographs[1][::-1, :, 0]])).convert(mode)
    expected = (image.convert("L") if mode == "1" else image).resize((50, 40))
    assert np.array_equal(prepare([image], (40, 50))[0], np.atleast_3d(expected).transpose(2, 0, 1))
    assert letterbox([image], 99) == letterbox([np.asarray(image)], 99)
    if mode == "RGBA":
        colours = prepare([image], 40, channels=(0, 1, 2))
        assert np.array_equal(colours, prepare([image.convert("RGB")], 40))


def test_transparent_pixels_lend_no_colour(device):
    picture = torch.tensor([[[0, 255], [255, 0]]], dtype=torch.uint8, device=device)
    for alpha, level in ((True, 0), (False, 128)):
        assert prepare([picture], 1, "bilinear", alpha=alpha).flatten().tolist() == [level, 128]


def test_natural_arguments_give_the_clean_ones_bytes(photographs):
    cat, mean = photographs[1], np.array([0.1, 0.2, 0.3])
    assert np.array_equal(prepare([cat[..., 0]], 9), prepare([cat[..., :1]], 9))
    assert np.array_equal(
        prepare([cat], 9, like="opencv"), prepare([cat], 9, "bilinear", like="opencv")
    )
    for form in (mean.reshape(3, 1, 1), torch.tensor(mean).view(1, 3, 1, 1)):
        assert np.array_equal(prepare([cat], 9, mean=form), prepare([cat], 9, mean=mean))
    for flat in (np.broadcast_to(np.uint8(7), (40, 30, 3)), torch.tensor(7).byte().expand(4, 3)):
        assert (prepare([flat], 9) == 7).all()


def test_a_strip_goes_through_the_imagenet_recipe(device):
    strip = np.random.default_rng(0).integers(0, 256, (1, 5000, 3), np.uint8)
    centre = Image.fromarray(strip).resize((1_280_000, 1), Image.BILINEAR)
    expected = np.asarray(centre)[0, 639_888:640_112].T[:, None].repeat(224, 1)
    pictures = [torch.from_numpy(strip).to(device)]
    batch = prepare(pictures, 224, "bilinear", **center_crop(pictures, 224, 256))
    assert np.array_equal(batch[0].cpu(), expected)


def test_the_helpers_refuse_channels_first():
    for place in (lambda p: center_crop(p, 8, 9), lambda p: letterbox(p, 8)):
        with pytest.raises(ValueError, match=r"if it is \(C, H, W\)"):
            place([np.zeros((3, 20, 30), np.uint8)])


def test_a_thread_keeps_no_large_workspace():
    def resident_bytes():
        return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")

    row = np.ones((1, 1 << 20, 4), np.uint8)
    before = resident_bytes()
    prepare([row], (1, 3), alpha=False)
    assert resident_bytes() - before < 16 << 20


def test_it_runs_inside_a_compiled_function(photographs):
    pictures = [torch.from_numpy(picture) for picture in photographs[:2]]
    doubled = torch.compile(lambda: 2 * prepare(pictures, 16, std=0.5), backend="eager")
    assert torch.equal(doubled(), 2 * prepare(pictures, 16, std=0.5))


GOOD = np.zeros((5, 6, 3), np.uint8)
TENSOR = torch.from_numpy(GOOD)


@pytest.mark.parametrize(
    ("pictures", "how", "error", "words"),
    [
        ([], {}, ValueError, "list of pictures is empty"),
        (GOOD, {}, TypeError, r"pass \[picture\]"),
        ([GOOD, GOOD[:0]], {}, ValueError, "picture 1 must not be empty"),
        ([GOOD[..., :0]], {}, ValueError, "picture 0 must have the shape"),
        ([torch.zeros(3, 20, 30).byte()], {}, ValueError, "picture 0 must have the shape"),
        ([GOOD, GOOD[0, 0]], {}, ValueError, "picture 1 must have the shape"),
        ([GOOD, GOOD[..., :1]], {}, ValueError, "picture 1 must have the batch's 3 channels"),
        ([GOOD, GOOD, GOOD / 2], {}, TypeError, "picture 2 must be uint8, got float64"),
        ([TENSOR, TENSOR.char()], {}, TypeError, "picture 1 must be uint8"),
        ([GOOD, TENSOR], {}, TypeError, "picture 1 must be a numpy.ndarray"),
        (["cat.jpg"], {}, TypeError, "picture 0 must be a Pillow image"),
        (Image.fromarray(GOOD), {}, TypeError, r"pass \[picture\]"),
        ([Image.fromarray(GOOD).convert("P")], {}, ValueError, r"palette; pass picture.convert"),
        ([np.zeros((5, 6, 4), np.uint8)], {}, ValueError, "pass alpha=True"),
        ([GOOD], {"mean": 123.7, "std": 58.4}, ValueError, "divide it by 255"),
        ([TENSOR, TENSOR.to("meta")], {}, ValueError, "picture 1 must be on the CPU or on CUDA"),
        ([GOOD] * 2, {"resized": [(4, 4)]}, ValueError, "one entry for each of 2"),
        ([GOOD] * 2, {"resized": (4, 4)}, ValueError, "must be pairs"),
        ([GOOD] * 2, {"resized": [(4, 4), (0, 0)]}, ValueError, "picture 1, once resized"),
        ([GOOD] * 2, {"offsets": [(0, 0), (0.5, 0)]}, ValueError, "picture 1 has"),
        ([GOOD], {"offsets": [(1 << 64, 0)]}, ValueError, "64-bit"),
        ([GOOD], {"size": (4, 0)}, ValueError, "size must be a positive"),
        ([GOOD], {"size": 1 << 21}, ValueError, "may have sides of"),
        ([GOOD], {"mode": "area"}, ValueError, "mode must be one of"),
        (
            [GOOD],
            {"like": "opencv", "mode": "bicubic"},
            ValueError,
            "OpenCV's mode must be bilinear",
        ),
        ([GOOD], {"like": "PIL"}, ValueError, "like must be one of"),
        ([GOOD], {"fill": 0.5}, TypeError, "fill must be whole"),
        ([GOOD], {"fill": 1 << 32}, ValueError, "fill must fit"),
        ([GOOD], {"channels": ()}, ValueError, "at least one"),
        ([GOOD], {"channels": (3,)}, ValueError, "picture 0 has no channel 3"),
        ([GOOD], {"std": (1, 0, 1)}, ValueError, "finite and not 0"),
        ([GOOD], {"mean": 0.5, "dtype": "uint8"}, TypeError, "needs a float batch"),
        ([GOOD], {"dtype": np.int32}, TypeError, "dtype must be one of"),
        ([GOOD], {"dtype": torch.bfloat16}, TypeError, "NumPy has no bfloat16"),
        ([GOOD], {"out": np.zeros((1, 3, 4, 5))}, ValueError, "out must have the shape"),
        (
            [GOOD],
            {"out": np.zeros((1, 3, 4, 4)), "dtype": "f4"},
            TypeError,
            "out must have the dtype",
        ),
    ],
)
def test_bad_arguments_are_named(pictures, how, error, words):
    with pytest.raises(error, match=words):
        prepare(pictures, **{"size": 4} | how)


@NEEDS_GPU
def test_mixed_devices_are_named():
    with pytest.raises(ValueError, match="picture 2 must be on cuda:0"):
        prepare([TENSOR.cuda(), TENSOR.cuda(), TENSOR], 4)


@NEEDS_GPU
def test_a_call_keeps_to_its_stream_and_does_not_wait_for_it(photographs):
    pictures = [torch.from_numpy(picture).cuda() for picture in photographs] * 40
    expected = prepare(pictures, 64)
    torch.cuda.synchronize()
    with torch.cuda.stream(stream := torch.cuda.Stream()):
        prepare(pictures, 64)  # so that the allocator has memory for this stream
        inverted = [picture.bitwise_not() for picture in pictures]
        torch.cuda._sleep(400_000_000)
        batch = prepare([picture.bitwise_not_() for picture in inverted], 64)
        assert not stream.query()
        assert torch.equal(batch, expected)


@NEEDS_GPU
def test_a_cuda_graph_replays_it(photographs):
    pictures = [torch.from_numpy(picture).cuda() for picture in photographs]
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        batch = prepare(pictures, 64, std=0.5)
    for picture in pictures:
        picture.bitwise_not_()
    graph.replay()
    assert torch.equal(batch, prepare(pictures, 64, std=0.5))


def test_each_of_many_pictures_has_its_own_alpha():
    noise = np.random.default_rng(0).integers(256, size=(40, 9, 9, 4), dtype=np.uint8)
    images = [Image.frombytes(["RGBA", "CMYK"][n % 2], (9, 9), x) for n, x in enumerate(noise)]
    expected = np.stack([np.asarray(each.resize((5, 5))) for each in images])
    assert np.array_equal(prepare(images, 5), expected.transpose(0, 3, 1, 2))
