"""The namesakes of PyTorch's norms. A call may also give an activation and a residual."""

import warnings
from typing import Any

import torch.nn.functional as F  # noqa: F401  (TorchScript looks for it here)
from torch import Tensor, nn
from torch.fx import Proxy

from ..._arguments.hints import Activation
from ..switch.policies import Switched


def _given(activation: Activation, residual: Tensor | None) -> dict[str, Any]:
    is_plain = activation is None and residual is None
    return {} if is_plain else {"activation": activation, "residual": residual}


def _as_a_leaf(module: nn.Module, input: Proxy, **fused: Any) -> Any:
    """torch.fx keeps PyTorch's norms whole, so that they still follow train() and eval()."""
    tracer: Any = input.tracer
    return tracer.create_proxy("call_module", tracer.path_of_module(module), (input,), fused)


def _check_rank(input: Tensor, *ranks: int) -> None:
    if input.dim() not in ranks:
        expected = " or ".join(f"{rank}D" for rank in ranks)
        raise ValueError(f"expected {expected} input (got {input.dim()}D input)")


def _batch_norm(self: Any, input: Tensor, ranks: tuple[int, ...], **fused: Any) -> Tensor:
    if isinstance(input, Proxy):
        return _as_a_leaf(self, input, **fused)
    _check_rank(input, *ranks)
    running, momentum = (self.running_mean, self.running_var), self.momentum
    batches = self.num_batches_tracked if self.training and self.track_running_stats else None
    if self.training and not self.track_running_stats:
        running = None, None
    if momentum is None:  # all batches count alike
        momentum = 0.0 if batches is None else 1 / (float(batches) + 1)
    training = self.training or (running[0] is None and running[1] is None)
    options = self.weight, self.bias, training, momentum, self.eps
    output = self._function("batch_norm")(input, *running, *options, **fused)
    if batches is not None:
        batches.add_(1)
    return output


def _instance_norm(
    self: Any, input: Tensor, rank: int, activation: Activation, residual: Any
) -> Tensor:
    """`rank` is that of a batch."""
    if isinstance(input, Proxy):
        return _as_a_leaf(self, input, **_given(activation, residual))
    _check_rank(input, rank - 1, rank)
    if input.dim() < rank:
        residual = None if residual is None else residual.unsqueeze(0)
        return _instance_norm(self, input.unsqueeze(0), rank, activation, residual).squeeze(0)
    if input.size(1) != self.num_features:
        message = f"the input has {input.size(1)} channels, but num_features is {self.num_features}"
        if self.affine:
            raise ValueError(message)
        warnings.warn(message, stacklevel=2)
    tensors = self.running_mean, self.running_var, self.weight, self.bias
    options = self.training or not self.track_running_stats, self.momentum or 0.0, self.eps
    function = self._function("instance_norm")
    return function(input, *tensors, *options, **_given(activation, residual))


class GroupNorm(Switched, nn.GroupNorm):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        options = self.num_groups, self.weight, self.bias, self.eps
        if isinstance(input, Proxy):
            return _as_a_leaf(self, input, **_given(activation, residual))
        return self._function("group_norm")(input, *options, **_given(activation, residual))


class BatchNorm1d(Switched, nn.BatchNorm1d):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        return _batch_norm(self, input, (2, 3), **_given(activation, residual))


class BatchNorm2d(Switched, nn.BatchNorm2d):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        return _batch_norm(self, input, (4,), **_given(activation, residual))


class BatchNorm3d(Switched, nn.BatchNorm3d):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        return _batch_norm(self, input, (5,), **_given(activation, residual))


class InstanceNorm1d(Switched, nn.InstanceNorm1d):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        return _instance_norm(self, input, 3, activation, residual)


class InstanceNorm2d(Switched, nn.InstanceNorm2d):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        return _instance_norm(self, input, 4, activation, residual)


class InstanceNorm3d(Switched, nn.InstanceNorm3d):
    def forward(
        self, input: Tensor, *, activation: Activation = None, residual: Tensor | None = None
    ) -> Tensor:
        return _instance_norm(self, input, 5, activation, residual)
