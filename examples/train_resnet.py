"""ResNet-50 from halokern's fused norms, with torchvision's state dict.

Each batch norm takes in its ReLU, and the last of a block the shortcut too. The script checks that
the model is torchvision's, and then times a training step beside that one, eager and compiled.
"""

import argparse
import time
from collections.abc import Callable

import torch
import torch.nn.functional as F
import torchvision
from torch import Tensor, nn

from halokern.nn import BatchNorm2d


def convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, side, stride, side // 2, bias=False)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int = 1) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(inputs, width, 1), BatchNorm2d(width)
        self.conv2, self.bn2 = convolution(width, width, 3, stride), BatchNorm2d(width)
        self.conv3, self.bn3 = convolution(width, 4 * width, 1), BatchNorm2d(4 * width)
        self.downsample = nn.Sequential()
        if inputs != 4 * width:
            self.downsample += nn.Sequential(
                convolution(inputs, 4 * width, 1, stride), BatchNorm2d(4 * width)
            )

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn1(self.conv1(x), activation="relu")
        y = self.bn2(self.conv2(y), activation="relu")
        return self.bn3(self.conv3(y), activation="relu", residual=self.downsample(x))


def stage(inputs: int, width: int, blocks: int, stride: int) -> nn.Sequential:
    others = (Bottleneck(4 * width, width) for _ in range(blocks - 1))
    return nn.Sequential(Bottleneck(inputs, width, stride), *others)


class ResNet50(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.bn1 = convolution(3, 64, 7, 2), BatchNorm2d(64)
        self.layer1, self.layer2 = stage(64, 64, 3, 1), stage(256, 128, 4, 2)
        self.layer3, self.layer4 = stage(512, 256, 6, 2), stage(1024, 512, 3, 2)
        self.fc = nn.Linear(2048, 1000)

    def forward(self, x: Tensor) -> Tensor:
        x = F.max_pool2d(self.bn1(self.conv1(x), activation="relu"), 3, 2, 1)
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        return self.fc(x.mean((2, 3)))


def train(model: nn.Module, run: Callable[[Tensor], Tensor], x: Tensor, steps: int) -> str:
    """Learns one batch by heart."""
    optimizer = torch.optim.SGD(model.train().parameters(), lr=0.002, momentum=0.9)
    labels, losses, warm_up = torch.arange(len(x), device=x.device) % 1000, [], steps // 4
    for step in range(warm_up + steps):
        if step == warm_up:
            torch.get_device_module(x.device).synchronize()
            begun = time.perf_counter()
        with torch.autocast(x.device.type, torch.bfloat16, enabled=x.is_cuda):
            loss = F.cross_entropy(run(x), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    course = f"the loss goes from {losses[0].item():.3f} to {losses[-1].item():.3f}"
    return f"{1e3 * (time.perf_counter() - begun) / steps:7.1f} ms a step, and {course}"


def main() -> None:
    usual = "cuda" if torch.cuda.is_available() else "cpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default=usual)
    parser.add_argument("--batch", type=int, default=256 if usual == "cuda" else 4)
    parser.add_argument("--steps", type=int, default=40 if usual == "cuda" else 4)
    parser.add_argument("--no-compile", action="store_true", help="it takes a minute to start")
    flags = parser.parse_args()

    torch.manual_seed(0)
    stock, fused = torchvision.models.resnet50(), ResNet50()
    state = {name: value.clone() for name, value in stock.state_dict().items()}
    x = torch.randn(flags.batch, 224, 224, 3, device=flags.device).permute(0, 3, 1, 2)
    fused.load_state_dict(state)
    with torch.no_grad():
        picture = x[:2].cpu()
        torch.testing.assert_close(fused(picture), stock(picture), rtol=1e-3, atol=1e-3)

    rivals = {"fused": (fused, fused), "stock": (stock, stock)}
    if not flags.no_compile:
        rivals["compiled"] = stock, torch.compile(stock)
    for name, (model, run) in rivals.items():
        model.load_state_dict(state)
        model.to(flags.device, memory_format=torch.channels_last)
        print(f"{name:9}{train(model, run, x, flags.steps)}", flush=True)


if __name__ == "__main__":
    main()
