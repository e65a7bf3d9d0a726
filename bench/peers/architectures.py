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
    shape: tuple[int, ...]  # of one input
    build: Callable[[Tensor], Training]  # from a batch of them
    trains: bool = True  # under autocast, or else it only runs forward, in its own type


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


def _upernet(x: Tensor) -> Training:
    backbone = transformers.ConvNextConfig(
        hidden_sizes=[96, 192, 384, 768], out_indices=[1, 2, 3, 4]
    )
    config = transformers.UperNetConfig(
        backbone_config=backbone, auxiliary_in_channels=384, num_labels=150
    )
    model, labels = transformers.UperNetForSemanticSegmentation(config), _pixel_labels(x, 150)
    return Training(model, lambda: model(x, labels=labels).loss)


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


def _classifier(
    name: str, layout: torch.memory_format = torch.contiguous_format
) -> Callable[[Tensor], Training]:
    def build(x: Tensor) -> Training:
        model, labels = torchvision.models.get_model(name), torch.randint(1000, x.shape[:1])
        model, x = model.to(memory_format=layout), x.contiguous(memory_format=layout)
        return Training(model, lambda: F.cross_entropy(model(x), labels))

    return build


def _on_volumes(model: nn.Module, x: Tensor, classes: int) -> Training:
    labels = _pixel_labels(x, classes)
    return Training(model, lambda: F.cross_entropy(model(x), labels))


def _dynunet(x: Tensor) -> Training:
    """nnU-Net's usual six stages."""
    from monai.networks.nets import DynUNet  # slow to import

    return _on_volumes(DynUNet(3, 1, 3, [3] * 6, [1] + [2] * 5, [2] * 5), x, 3)


def _segresnet(x: Tensor) -> Training:
    from monai.networks.nets import SegResNet

    return _on_volumes(SegResNet(init_filters=32, in_channels=4, out_channels=3), x, 3)


def _vae_decoder(x: Tensor) -> Training:
    """Stable Diffusion's, from latents of an eighth of the picture's side."""
    from diffusers import AutoencoderKL

    blocks = {
        "down_block_types": ["DownEncoderBlock2D"] * 4,
        "up_block_types": ["UpDecoderBlock2D"] * 4,
    }
    model = AutoencoderKL(**blocks, block_out_channels=[128, 256, 512, 512], layers_per_block=2)
    if x.is_cuda:
        model, x = model.bfloat16(), x.bfloat16()
    return Training(model, lambda: model.decode(x).sample.abs().mean(dtype=torch.float32))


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
    Architecture("SegFormer-B0", 16, (3, 512, 512), _segformer),
    Architecture("UperNet ConvNeXt-T", 8, (3, 512, 512), _upernet),
    Architecture("DeepLabV3 ResNet-50", 8, (3, 520, 520), _segmenter("deeplabv3_resnet50")),
    Architecture("LR-ASPP MobileNetV3", 16, (3, 520, 520), _segmenter("lraspp_mobilenet_v3_large")),
    Architecture("Depth Anything S", 8, (3, 518, 518), _depth_anything),
    Architecture("DynUNet", 2, (1, 128, 128, 128), _dynunet),
    Architecture("SegResNet", 1, (4, 160, 160, 128), _segresnet),
    Architecture("VAE decoder", 2, (4, 128, 128), _vae_decoder, trains=False),
    Architecture("ResNet-50", 32, (3, 224, 224), _classifier("resnet50")),
    Architecture(
        "ResNet-50, channels last", 256, (3, 224, 224), _classifier("resnet50", torch.channels_last)
    ),
    Architecture("MobileNetV3", 64, (3, 224, 224), _classifier("mobilenet_v3_large")),
    Architecture("EfficientNet-B0", 64, (3, 224, 224), _classifier("efficientnet_b0")),
    Architecture("ViT-B/16", 32, (3, 224, 224), _classifier("vit_b_16")),
    Architecture("DCGAN", 32, (3, 32, 32), _dcgan),
)
