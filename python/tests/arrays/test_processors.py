"""from_processor, against the processors of Transformers."""

import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image

from halokern._arguments.pictures import fitted, tiling
from halokern.pictures import from_processor

SQUARE = {"height": 96, "width": 96}
# Beside its defaults, each kind is tried with these settings.
OTHER_SETTINGS = {
    "ViT": [
        {"size": {"max_height": 90, "max_width": 120}, "do_pad": True, "resample": 0},
        {"size": {"height": 50, "width": 70}, "do_rescale": False, "do_normalize": False},
        {"size": SQUARE, "rescale_factor": 1 / 127.5, "image_mean": 1.0, "image_std": 0.01},
    ],
    "CLIP": [
        {"size": {"shortest_edge": 60}, "crop_size": {"height": 75, "width": 81}, "resample": 1},
        {"do_resize": False, "crop_size": SQUARE, "do_pad": True, "pad_size": (100, 120)},
    ],
    "Siglip": [{"size": SQUARE, "do_normalize": False, "resample": 2}],
    "Bit": [{"size": {"shortest_edge": 256}, "do_rescale": False, "image_mean": [120, 110, 100]}],
    "Segformer": [{"size": {"height": 160, "width": 99}, "do_reduce_labels": True, "resample": 3}],
    "RTDetr": [
        {"size": {"max_height": 200, "max_width": 200}, "do_pad": True, "do_normalize": True}
    ],
    "Detr": [
        {"size": {"shortest_edge": 150, "longest_edge": 200}, "pad_size": (210, 200)},
        {"size": SQUARE, "do_pad": False},
    ],
    "Sam": [{"size": {"longest_edge": 200}, "pad_size": {"height": 208, "width": 224}}],
    "Qwen2VL": [
        {"size": {"shortest_edge": 40_000, "longest_edge": 90_000}, "patch_size": 16},
        {"merge_size": 3, "temporal_patch_size": 1, "patch_size": 5},
    ],
    "Siglip2": [{"patch_size": 14, "max_num_patches": 100, "resample": 3}],
    "LlavaNext": [
        {"size": {"shortest_edge": 336}, "crop_size": {"height": 336, "width": 336}},
        {"size": SQUARE, "crop_size": 80, "image_grid_pinpoints": [[80, 160], [240, 160]]},
    ],
}
CASES = [
    pytest.param(f"{kind}ImageProcessor{backend}", settings, id=f"{kind}{backend}-{i}")
    for kind, others in OTHER_SETTINGS.items()
    for i, settings in enumerate([{}, *others])
    for backend in ("", "Pil")
]


@pytest.fixture(scope="module")
def photographs():
    coffee = skimage.data.coffee()
    arrays = skimage.data.chelsea(), coffee[:, 100:333], skimage.data.rocket(), coffee[9:100, :131]
    return [Image.fromarray(each) for each in arrays]


@pytest.fixture(scope="module")
def unusual(photographs):
    cat, cup = photographs[:2]
    faded = cat.copy()
    faded.putalpha(Image.fromarray(skimage.data.camera()).resize(cat.size))
    keyed = cup.convert("P")
    keyed.info["transparency"] = keyed.getpixel((100, 100))
    return [
        cup.convert("L"),
        cat.convert("P"),
        faded,
        faded.convert("LA"),
        keyed,
        cat.convert("CMYK"),
    ]


def assert_same(ours, theirs, device="cpu"):
    assert isinstance(ours, transformers.BatchFeature) and {*ours} == {*theirs}
    for key, expected in theirs.items():
        assert ours[key].device.type == device and ours[key].is_contiguous()
        torch.testing.assert_close(ours[key].cpu(), expected, rtol=0, atol=1e-6)


@pytest.mark.parametrize(("name", "settings"), CASES)
def test_it_gives_what_the_processor_does(name, settings, photographs, unusual, device):
    processor = getattr(transformers, name)(**settings)
    expected = processor(photographs, return_tensors="pt")
    assert_same(from_processor(processor, device=device)(photographs), expected, device)
    tensors = [torch.tensor(np.asarray(p), device=device).permute(2, 0, 1) for p in photographs]
    assert_same(from_processor(processor)([t.contiguous() for t in tensors]), expected, device)

    processor.do_convert_rgb = True
    expected = processor(unusual, return_tensors="pt")
    assert_same(from_processor(processor, device=device)(unusual), expected, device)


@pytest.mark.parametrize("name", ["ViT", "RTDetr", "Detr", "Siglip2"])
@pytest.mark.parametrize("backend", ["", "Pil"])
def test_without_conversion_it_takes_just_what_the_processor_takes(name, backend, unusual, device):
    processor = getattr(transformers, f"{name}ImageProcessor{backend}")(do_convert_rgb=False)
    ours = from_processor(processor, device=device)
    for image in unusual:
        try:
            expected = processor(image, return_tensors="pt")
        except (ValueError, RuntimeError):
            with pytest.raises(ValueError, match=r"must have 1 or|channel dimension"):
                ours(image)
        else:
            assert_same(ours(image), expected, device)


@pytest.mark.parametrize("backend", ["", "Pil"])
def test_images_may_come_as_the_processor_takes_them(backend, photographs, unusual, device):
    pytest.importorskip("transformers", "5.27", reason="earlier ones convert only Pillow's images")
    processor = getattr(transformers, f"CLIPImageProcessor{backend}")()
    ours = from_processor(processor, device=device)
    cat, faded, grey = (np.array(each) for each in (photographs[0], unusual[2], unusual[0]))
    planar = torch.from_numpy(cat).permute(2, 0, 1)
    for images in (
        photographs[0],
        [photographs[:1], photographs[1:]],
        np.stack([cat, cat[::-1]]),
        [cat, planar, photographs[1], torch.from_numpy(cat), grey[None], grey[..., None]],
        [faded, torch.from_numpy(faded).permute(2, 0, 1)],
        [planar[:, :1, :1].expand(3, 9, 9), torch.tensor(7).byte().expand(1, 9, 9)],
    ):
        assert_same(ours(images), processor(images, return_tensors="pt"), device)


def test_the_pixels_may_have_another_type_and_it_can_be_pickled(photographs, device):
    processor = transformers.Qwen2VLImageProcessor()
    expected = processor(photographs, return_tensors="pt").to(torch.bfloat16)
    ours = from_processor(processor, device=device, dtype=torch.bfloat16)
    processor.merge_size = 1
    assert_same(pickle.loads(pickle.dumps(ours))(photographs), expected, device)


def test_the_sizes_are_those_of_transformers():
    from transformers.image_processing_utils import get_patch_output_size, select_best_resolution
    from transformers.image_transforms import get_size_with_aspect_ratio
    from transformers.image_utils import get_image_size_for_max_height_width
    from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize
    from transformers.models.siglip2 import image_processing_siglip2 as siglip2

    canvases = transformers.LlavaNextImageProcessor.image_grid_pinpoints
    for height, width, a, b in np.random.default_rng(0).integers(25, 3000, (4000, 4)).tolist():
        size = height, width
        assert fitted("fit_shorter_side", *size, a, b) == get_size_with_aspect_ratio(size, a, b)
        assert fitted("fit_within", *size, a, b) == get_image_size_for_max_height_width(size, a, b)
        bounds = 28, a * 100, (a + b) * 500
        assert fitted("fit_pixels", *size, *bounds) == smart_resize(*size, *bounds)
        expected = siglip2.get_image_size_for_max_num_patches(*size, 16, a)
        assert fitted("fit_patches", *size, 16, a) == expected
        placement, canvas = tiling(size, tuple(np.ravel(canvases).tolist()))
        assert canvas == select_best_resolution(size, canvases)
        picture = np.broadcast_to(0, (3, *size))
        assert placement[:2] == get_patch_output_size(picture, canvas, "channels_first")


def test_what_it_does_not_know_is_named(monkeypatch):
    class Flipping(transformers.ViTImageProcessor): ...

    for processor in (transformers.ConvNextImageProcessor(), Flipping(), "google/vit"):
        with pytest.raises(TypeError, match=f"got a {type(processor).__name__}"):
            from_processor(processor)
    for name, value in (("do_flip", True), ("resample", 4)):
        with pytest.raises(ValueError, match=f"does not know the setting {name}={value}"):
            from_processor(transformers.ViTImageProcessorPil(**{name: value}))
    monkeypatch.setattr(transformers.ViTImageProcessorPil, "rescale", lambda _, x, scale: x / 256)
    with pytest.raises(RuntimeError, match="cannot give the pixel_values of this ViT"):
        from_processor(transformers.ViTImageProcessorPil())


@pytest.mark.parametrize(
    ("kind", "settings", "sizes", "words"),
    [
        ("ViT", {}, [], "list of pictures is empty"),
        ("ViT", {"do_resize": False}, [(8, 9), (9, 9)], "must come to one size"),
        ("Sam", {}, [(9, 9), (5, 20000)], "picture 1, once resized, must not be empty"),
        ("Detr", {"pad_size": (800, 800)}, [(30, 40)], "picture 0 has a canvas of"),
        ("Qwen2VL", {}, [(5, 1001)], "aspect ratio of 200"),
        ("Qwen2VL", {"do_resize": False}, [(28, 42)], "multiples of 28"),
    ],
)
def test_pictures_that_do_not_fit_are_named(kind, settings, sizes, words):
    ours = from_processor(getattr(transformers, f"{kind}ImageProcessor")(**settings))
    with pytest.raises(ValueError, match=words):
        ours([np.zeros((*size, 3), np.uint8) for size in sizes])


def test_pictures_of_floats_are_refused():
    with pytest.raises(TypeError, match="picture 0 must be uint8"):
        from_processor(transformers.ViTImageProcessor())([torch.rand(3, 9, 9)])


def test_the_example_of_the_docs(photographs):
    page = (Path(__file__).parents[3] / "docs/pictures.md").read_text()
    code = re.search(r"## From a processor.*?```python\n(.*?)```", page, re.S)[1]
    exec(code, names := {"images": photographs})
    assert_same(names["inputs"], names["processor"](photographs, return_tensors="pt"))


def test_the_module_imports_neither_pytorch_nor_transformers():
    code = (
        "import sys, halokern.pictures; sys.exit(bool({'torch', 'transformers'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
