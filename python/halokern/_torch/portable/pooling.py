"""Adaptive pooling, which PyTorch has as it is."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor


def adaptive_avg_pool1d(a: Any) -> Tensor:
    return F.adaptive_avg_pool1d(a.input, a.output_size)


def adaptive_avg_pool2d(a: Any) -> Tensor:
    return F.adaptive_avg_pool2d(a.input, a.output_size)


def adaptive_avg_pool3d(a: Any) -> Tensor:
    return F.adaptive_avg_pool3d(a.input, a.output_size)
