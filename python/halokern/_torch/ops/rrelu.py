"""The randomised leaky ReLU."""

import torch
from torch import Tensor

from ..._generated.options import check_rrelu
from ..portable import pointwise as portable
from ..rule import served
from ..support import is_eager, sharding_for
from .activations import Recording, activation
from .library import OPERATORS, operator_named

Recording("rrelu", "rrelu_backward")
Recording("rrelu_with_mask", "rrelu_backward_from_mask")


def _draw_state(input: Tensor) -> Tensor:
    """Drawn on the device, the state follows torch.manual_seed, checkpointing and graph replay."""
    return torch.randint(1 << 62, (2,), device=input.device)


def _rrelu_with_noise(
    input: Tensor, lower: float, upper: float, training: bool, inplace: bool
) -> tuple[Tensor, Tensor]:
    if inplace and not is_eager(input):
        output, noise = _rrelu_with_noise(input.clone(), lower, upper, training, False)
        return input.copy_(output), noise
    state = _draw_state(input) if training else None
    if inplace:
        return input, OPERATORS["rrelu_"](input, state, lower, upper, 0)
    if sharding := sharding_for(input):
        return sharding.rrelu(operator_named("rrelu"), input, state, lower, upper)
    return operator_named("rrelu")(input, state, lower, upper, 0)


def _rrelu(input: Tensor, lower: float, upper: float, training: bool, inplace: bool) -> Tensor:
    check_rrelu(lower, upper)
    if not training:
        return activation("leaky_relu", input, inplace, (lower + upper) / 2)
    # In other layouts a draw costs four times as much, and so the noise is worth keeping.
    eager = is_eager(input)
    if not input.is_contiguous() or (not eager and sharding_for(input)):
        return _rrelu_with_noise(input, lower, upper, training, inplace)[0]
    arguments = input, _draw_state(input), lower, upper
    if eager and inplace:
        OPERATORS["rrelu_with_mask_"](*arguments)
        return input
    if eager:
        return OPERATORS["rrelu_with_mask"](*arguments)[0]
    output = operator_named("rrelu_with_mask")(*arguments)[0]
    return input.copy_(output) if inplace else output


@served(portable.rrelu_with_noise, operator="rrelu")
def rrelu_with_noise(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> tuple[Tensor, Tensor]:
    """rrelu, and the factor that it applied to each element."""
    check_rrelu(lower, upper)
    return _rrelu_with_noise(input, lower, upper, training, inplace)


@served()
def rrelu(
    input: Tensor,
    lower: float = 1.0 / 8,
    upper: float = 1.0 / 3,
    training: bool = False,
    inplace: bool = False,
) -> Tensor:
    """leaky_relu with a random slope for each element in training, and the mean slope otherwise."""
    return _rrelu(input, lower, upper, training, inplace)


@served()
def rrelu_(
    input: Tensor, lower: float = 1.0 / 8, upper: float = 1.0 / 3, training: bool = False
) -> Tensor:
    """rrelu in place."""
    return _rrelu(input, lower, upper, training, True)
