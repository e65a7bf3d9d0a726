"""Public architectures with random weights, each with a batch and the loss that it trains on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
import torchvision
import transformers
from torch import Tensor, nn

import halokern.functional as H


class Training(NamedTuple):
    model: nn.Module
    loss: Callable[[], Tensor]
    fused_loss: Callable[[], Tensor] | None = None  # the same, without storing enlarged logits


@dataclass(frozen=True)
class Architecture:
    name: str
    batch: int
    side: int
    build: Callable[[Tensor], Training]  # from a batch of pictures


def _pixel_labels(x: Tensor, classes: int) -> Tensor:
    return torch.randint(classes, x[:, 0].shape)


def _segformer(x: Tensor) -> Training:
    config = transformers.SegformerConfig(num_labels=150)
    model, labels = transformers.SegformerForSemanticSegmentation(config), _pixel_labels(x, 150)
    return Training(
        model,
        lambda: model(x, labels=labels).loss,
        lambda: H.interpolate_cross_entropy(model(x).logits, labels, ignore_index=255),
    )


def _segmenter(name: str) -> Callable[[Tensor], Training]:
    def build(x: Tensor) -> Training:
        model = torchvision.models.get_model(name, weights_backbone=None, num_classes=21)
        labels = _pixel_labels(x, 21)

        def fused_loss() -> Tensor:
            features = model.backbone(x)
            logits = model.classifier(features.get("out", features))
            return H.interpolate_cross_entropy(logits, labels)

        return Training(model, lambda: F.cross_entropy(model(x)["out"], labels), fused_loss)

    return build


def _depth_anything(x: Tensor) -> Training:
    model = transformers.DepthAnythingForDepthEstimation(transformers.DepthAnythingConfig())
    depth = torch.rand_like(x[:, 0])
    return Training(model, lambda: F.l1_loss(model(x).predicted_depth, depth))


def _classifier(name: str) -> Callable[[Tensor], Training]:
    def build(x: Tensor) -> Training:
        model, labels = torchvision.models.get_model(name), torch.randint(1000, x.shape[:1])
        return Training(model, lambda: F.cross_entropy(model(x), labels))

    return build


def _dcgan(x: Tensor) -> Training:
    """DCGAN with resize-convolutions, after Odena, Dumoulin and Olah. It waits on the host."""

    def up(inputs: int, outputs: int) -> list[nn.Module]:
        convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
        return [nn.Upsample(scale_factor=2), convolution, nn.BatchNorm2d(outputs), nn.ReLU(True)]

    def down(inputs: int, outputs: int) -> list[nn.Module]:
        return [
            nn.Conv2d(inputs, outputs, 4, 2, 1),
            nn.BatchNorm2d(outputs),
            nn.LeakyReLU(0.2, True),
        ]

    seed = x.size(-1) // 8
    generator = nn.Sequential(
        *(nn.Linear(100, 256 * seed**2), nn.Unflatten(1, (256, seed, seed))),
        *(*up(256, 128), *up(128, 64), *up(64, 64), nn.Conv2d(64, 3, 3, padding=1), nn.Tanh()),
    )
    critic = nn.Sequential(
        *(*down(3, 64), *down(64, 128), *down(128, 256), nn.Flatten(), nn.Linear(256 * seed**2, 1))
    )
    noise, real = torch.randn(len(x), 100), torch.ones(len(x), 1)
    fake = 1 - real

    def loss() -> Tensor:
        of_fakes = F.binary_cross_entropy_with_logits(critic(generator(noise)), fake)
        return of_fakes + F.binary_cross_entropy_with_logits(critic(x), real)

    return Training(nn.ModuleList([generator, critic]), loss)


ARCHITECTURES = (
    Architecture("SegFormer-B0", 16, 512, _segformer),
    Architecture("DeepLabV3 ResNet-50", 8, 520, _segmenter("deeplabv3_resnet50")),
    Architecture("LR-ASPP MobileNetV3", 16, 520, _segmenter("lraspp_mobilenet_v3_large")),
    Architecture("Depth Anything S", 8, 518, _depth_anything),
    Architecture("ResNet-50", 32, 224, _classifier("resnet50")),
    Architecture("MobileNetV3", 64, 224, _classifier("mobilenet_v3_large")),
    Architecture("EfficientNet-B0", 64, 224, _classifier("efficientnet_b0")),
    Architecture("ViT-B/16", 32, 224, _classifier("vit_b_16")),
    Architecture("DCGAN", 32, 32, _dcgan),
)
