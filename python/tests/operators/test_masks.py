"""Masks and labels with via, crop, boxes, packing and scores, and the recipes of docs/masks.md."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.ndimage
import skimage.data
import skimage.transform
import torch
import torch.nn.functional as F
import transformers
from conftest import NEEDS_GPU
from PIL import Image
from torchvision import tv_tensors

import halokern
import halokern.arrays as A
import halokern.functional as H
from halokern._torch.rule import ROUTES

PAGE = (Path(__file__).parents[3] / "docs/masks.md").read_text()
DETOURS = [
    {},
    {"via": 40},
    {"crop": [(2, 9), (0, 5)]},
    {"via": (36, 52), "crop": [(0, 25), (7, 52)], "align_corners": True},
    {"via": (4, 5), "crop": torch.tensor([[1, 4], [0, 5]]), "mode": "nearest-exact"},
]
TIE = 1e-5


def bilinear(x, size, mode="bilinear", align_corners=None):
    return F.interpolate(x, size, mode=mode, align_corners=align_corners)


def in_float64(x, size, via=None, crop=None, **how):
    z = x.double() if via is None else bilinear(x.double(), via, **how)
    if crop is not None:
        z = z[(..., *(slice(*ends) for ends in crop))]
    return bilinear(z, size, **how)


def inside(boxes, size):
    y, x = torch.meshgrid(*(torch.arange(n, device=boxes.device) for n in size), indexing="ij")
    left, top, right, bottom = boxes[..., None, None].unbind(-3)
    return (left <= x) & (x < right) & (top <= y) & (y < bottom)


def assert_same_but_for_ties(masks, expected, z):
    assert masks.shape == expected.shape and 0 < masks.sum() < masks.numel()
    assert not ((masks != expected) & (z.abs() > TIE)).any()


def assert_largest(labels, values):
    """`values` has the classes first."""
    assert len(labels.unique()) > 1
    assert (values.amax(0) - values.gather(0, labels.long()[None])[0]).max() <= TIE


def all_three(name):
    return getattr(H, name), getattr(A, name), ROUTES[name].theirs


@pytest.mark.parametrize("detour", DETOURS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_masks(detour, dtype, device):
    x, size = torch.randn(2, 6, 9, 13, device=device).to(dtype), (50, 75)
    boxes = torch.rand(2, 6, 4, device=device) * 70 + torch.tensor(
        [-30, -30, 20, 20], device=device
    )
    boxes[0, 0], boxes[0, 1, 2], boxes[0, 2, 0] = 7, torch.inf, torch.nan
    boxes[1, 0] = boxes[1, 0].flip(0)
    z = in_float64(x, size, **detour)
    for function in all_three("interpolate_threshold"):
        masks = function(x, size, 0.25, boxes=boxes, **detour)
        assert_same_but_for_ties(masks, (z > 0.25) & inside(boxes, size), z - 0.25)
        packed = function(x, size, 0.25, boxes=boxes, packed=True, **detour)
        np.testing.assert_array_equal(packed.cpu(), np.packbits(masks.cpu(), -1), strict=True)


@pytest.mark.parametrize("detour", DETOURS)
def test_scored_labels(detour, device):
    x, scores = torch.randn(1, 7, 9, 13, device=device), torch.rand(1, 7, device=device).half()
    values = scores[..., None, None] * in_float64(x, (30, 45), **detour).sigmoid()
    for function in all_three("interpolate_argmax"):
        labels, maxima = function(x, (30, 45), scores=scores, return_max=True, **detour)
        assert_largest(labels[0], values[0])
        torch.testing.assert_close(maxima, values.amax(1).float())


def test_boxes_may_be_any_numbers():
    x, edges = torch.ones(1, 1, 2, 2).half(), [[[2049, 0, 2051, 1]]]
    boxes = tv_tensors.BoundingBoxes(edges[0], format="XYXY", canvas_size=(1, 3000))
    for each in (edges, np.array(edges), torch.tensor(edges).float().requires_grad_(), boxes[None]):
        assert H.interpolate_threshold(x, (1, 3000), boxes=each).nonzero()[:, 3].tolist() == [
            2049,
            2050,
        ]
    assert A.interpolate_threshold(x.numpy(), (1, 3000), boxes=edges).sum() == 2
    none = H.interpolate_threshold(x[:, :0], (3, 9), boxes=[[]], packed=True)
    assert none.shape == (1, 0, 3, 2)


def test_they_compile_with_sizes_that_vary():
    def both(x, boxes, scores):
        size, how = [3 * n for n in x.shape[2:]], {"via": 32, "crop": [(0, x.size(2)), (1, 30)]}
        masks = H.interpolate_threshold(x, size, boxes=boxes, packed=True, **how)
        return masks, H.interpolate_argmax(x, size, scores=scores, **how)

    compiled = torch.compile(both, backend="aot_eager", fullgraph=True, dynamic=True)
    for shape in ((1, 3, 8, 9), (1, 5, 11, 7)):
        given = torch.randn(shape), torch.rand(*shape[:2], 4).cumsum(2) * 9, torch.rand(shape[:2])
        assert all(map(torch.equal, compiled(*given), both(*given)))


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"via": (8, 8, 8)}, "via must have one value for each of the 2"),
        ({"via": 0}, "via must be positive"),
        ({"via": 7.5}, "via must be whole"),
        ({"crop": (0, 4)}, r"crop must have a \(start, stop\) for each"),
        ({"via": 8, "crop": [(0, 8), (0, 9)]}, "stop <= 8 on spatial axis 1"),
        ({"via": 8, "window": [(0, 1), (0, 1)]}, "window goes with neither"),
        ({"boxes": torch.zeros(3, 4)}, "boxes must have the shape"),
    ],
)
def test_bad_arguments_are_named(how, words):
    for function in all_three("interpolate_threshold"):
        with pytest.raises((ValueError, TypeError), match=words):
            function(torch.zeros(1, 3, 4, 4), 9, **how)


@NEEDS_GPU
def test_a_call_takes_no_memory_beyond_its_masks_and_tables():
    x = torch.randn(64, 1, 256, 256, device="cuda")
    before = torch.cuda.memory_allocated()
    torch.cuda.reset_peak_memory_stats()
    masks = H.interpolate_threshold(x, (1500, 2250), via=1024, crop=[(0, 683), (0, 1024)])
    assert torch.cuda.max_memory_allocated() - before < masks.nbytes + (3 << 20)


def recipe(heading, **names):
    exec(
        re.search(rf"\*\*{heading}.*?```python\n(.*?)```", PAGE, re.S)[1],
        names := {"H": H, "torch": torch, **names},
    )
    return names


def test_the_recipe_for_sam(device):
    processor = transformers.SamImageProcessor()
    inputs = processor(
        [skimage.data.chelsea(), skimage.data.coffee()[:, :233]], return_tensors="pt"
    )
    logits = torch.randn(2, 2, 3, 256, 256, device=device)
    sizes = inputs["original_sizes"], inputs["reshaped_input_sizes"]
    for n, z in enumerate(processor.post_process_masks(logits.double(), *sizes, binarize=False)):
        masks = recipe("SAM", inputs=inputs, pred_masks=logits, n=n)["masks"]
        assert_same_but_for_ties(masks, z > 0, z)


def test_the_recipe_for_ultralytics(device):
    protos, coefficients = torch.randn(8, 24, 40, device=device), torch.randn(5, 8, device=device)
    boxes, size = torch.rand(5, 4, device=device).cumsum(1) * 50, (96, 160)
    z = bilinear(torch.einsum("nc,chw->nhw", coefficients, protos)[None], size)[0]
    masks = recipe("Ultralytics", protos=protos, coefficients=coefficients, boxes=boxes, size=size)
    assert_same_but_for_ties(masks["masks"], (z > 0) & inside(boxes, size), z)


def test_the_recipe_for_a_panoptic_model(device, monkeypatch):
    from transformers.models.eomt import image_processing_eomt as eomt

    class_logits = 9 * torch.randn(12, 5, device=device)
    mask_logits, seen = torch.randn(12, 16, 16, device=device), {}
    monkeypatch.setattr(eomt, "compute_segments", lambda **given: (seen.update(given), None))
    outputs = transformers.BatchFeature(
        {
            "masks_queries_logits": mask_logits[None].double(),
            "class_queries_logits": class_logits[None],
        }
    )
    processor = eomt.EomtImageProcessor(size={"shortest_edge": 64, "longest_edge": 64})
    processor.post_process_panoptic_segmentation(outputs, [(150, 200)])

    sizes = {"size": (150, 200), "padded": 64, "height": 48, "width": 64}
    ours = recipe("A panoptic", class_logits=class_logits, mask_logits=mask_logits, **sizes)
    assert torch.equal(ours["classes"], seen["pred_labels"])
    assert_largest(
        ours["queries"], seen["pred_scores"][:, None, None] * seen["mask_probs"].sigmoid()
    )


@pytest.mark.parametrize("has_thick_slices", [False, True])
def test_the_recipe_for_nnunet(has_thick_slices, device):
    """It resamples with scikit-image and SciPy. Some of these slices lie midway between two."""
    logits, size = torch.randn(4, 14, 12, 20).half(), (21, 31, 17)

    def resampled(volume):
        within = (len(volume), *size[1:]) if has_thick_slices else size
        volume = skimage.transform.resize(volume, within, 1, mode="edge", anti_aliasing=False)
        places = np.indices(size).astype(float)
        places[0] = len(volume) / size[0] * (places[0] + 0.5) - 0.5
        return scipy.ndimage.map_coordinates(volume, places, order=0, mode="nearest")

    z = torch.tensor(np.stack([*map(resampled, logits.double().numpy())]))
    ours = recipe("nnU-Net", logits=logits.to(device), size=size, has_thick_slices=has_thick_slices)
    assert_largest(ours["labels"].cpu(), z)


EXAMPLE = Path(halokern.__file__).parents[2] / "examples/label_picture"


@pytest.mark.skipif(not EXAMPLE.exists(), reason="this is not a build tree")
def test_the_example_gives_each_pixel_about_its_own_colour(tmp_path):
    Image.fromarray(coffee := skimage.data.coffee()).save(tmp_path / "coffee.png")
    subprocess.check_call([EXAMPLE, "coffee.png", "labels.png"], cwd=tmp_path)
    painted = np.asarray(Image.open(tmp_path / "labels.png")).astype(int)
    colours = np.unique(painted.reshape(-1, 3), axis=0)
    nearest = colours[((coffee[:, :, None] - colours) ** 2).sum(3).argmin(2)]
    assert 3 < len(colours) <= 7 and (painted == nearest).all(2).mean() > 0.85
