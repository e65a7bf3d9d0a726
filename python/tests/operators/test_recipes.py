"""The recipes of docs/logits.md give each model's own loss."""

import re
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import transformers
from torchvision.models import get_model

import halokern.functional as H

PAGE = (Path(__file__).parents[3] / "docs/logits.md").read_text()
CLASSES = 5


def segformer():
    config = transformers.SegformerConfig(num_labels=CLASSES, depths=[1] * 4)
    return transformers.SegformerForSemanticSegmentation(config)


def upernet():
    backbone = transformers.ConvNextConfig(
        hidden_sizes=[8, 16, 24, 32], depths=[1] * 4, out_indices=[1, 2, 3, 4]
    )
    config = transformers.UperNetConfig(
        backbone_config=backbone, hidden_size=16, auxiliary_in_channels=24, num_labels=CLASSES
    )
    return transformers.UperNetForSemanticSegmentation(config)


def dpt():
    config = transformers.DPTConfig(
        image_size=64,
        hidden_size=24,
        intermediate_size=24,
        num_hidden_layers=4,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        num_labels=CLASSES,
    )
    return transformers.DPTForSemanticSegmentation(config)


def of_torchvision(name, **options):
    return lambda: get_model(name, weights_backbone=None, num_classes=CLASSES, **options)


MODELS = {
    "DeepLabV3": of_torchvision("deeplabv3_mobilenet_v3_large", aux_loss=True),
    "LR-ASPP": of_torchvision("lraspp_mobilenet_v3_large"),
    "SegFormer": segformer,
    "UperNet": upernet,
    "DPT": dpt,
}


def stock_loss(model, images, labels):
    if isinstance(model, transformers.PreTrainedModel):
        return model(pixel_values=images, labels=labels).loss
    losses = {k: F.cross_entropy(z, labels, ignore_index=255) for k, z in model(images).items()}
    return losses["out"] + 0.5 * losses.get("aux", 0)


def loss_of_recipe(name, **names):
    exec(re.search(rf"\*\*{name}.*?```python\n(.*?)```", PAGE, re.S)[1], names := names | {"H": H})
    return names["loss"]


@pytest.mark.parametrize("name", MODELS)
def test_a_recipe_gives_the_stock_loss_and_gradients(name, device):
    model = MODELS[name]().to(device, torch.float64).train()
    images = torch.randn(2, 3, 64, 64, device=device, dtype=torch.float64)
    labels = torch.randint(CLASSES, (2, 64, 64), device=device)
    labels[:, :9] = 255

    def run(loss_of):
        torch.manual_seed(1)
        model.zero_grad()
        (loss := loss_of(model=model, images=images, labels=labels)).backward()
        return loss, {key: p.grad for key, p in model.named_parameters() if p.grad is not None}

    expected = run(stock_loss)
    assert name in ("LR-ASPP", "SegFormer") or any("aux" in key for key in expected[1])
    actual = run(lambda **names: loss_of_recipe(name, **names))
    torch.testing.assert_close(actual, expected, rtol=1e-6, atol=1e-9)


def hardest_quarter(z, labels):
    losses = F.cross_entropy(z, labels, ignore_index=255, reduction="none").flatten()
    return losses.sort().values[-(len(losses) // 4) :].mean()


def focal(z, labels):
    p = z.softmax(1).gather(1, labels.clamp(max=CLASSES - 1)[:, None])[:, 0][labels != 255]
    return (-((1 - p) ** 2) * p.log()).mean()


@pytest.mark.parametrize("side", [8, 32])
@pytest.mark.parametrize(("name", "stock"), [("Hard-example", hardest_quarter), ("A focal", focal)])
def test_a_loss_built_on_cross_entropy(name, stock, side, device):
    logits = torch.randn(2, CLASSES, side, side, device=device, dtype=torch.float64)
    labels = torch.randint(CLASSES, (2, 32, 32), device=device)
    labels[:, :5] = 255
    expected = stock(F.interpolate(logits.requires_grad_(), 32, mode="bilinear"), labels)
    actual = loss_of_recipe(name, logits=logits, labels=labels, torch=torch)
    torch.testing.assert_close(*((y, torch.autograd.grad(y, logits)) for y in (actual, expected)))
