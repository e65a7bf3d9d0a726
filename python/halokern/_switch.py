"""The functions that convert and patch put in place of PyTorch's."""

import dataclasses
from collections.abc import Iterable

from . import functional
from ._auto import NO_GAIN, TIES_ON_CUDA, leaving_cuda_at_once
from ._conventions import as_pytorch
from ._rule import ROUTES, Function, entry

# Each function of torch.nn.functional, and the modules of torch.nn that call it.
MODULES = {
    "leaky_relu": ["LeakyReLU"],
    "hardtanh": ["Hardtanh"],
    "rrelu": ["RReLU"],
    "relu": ["ReLU"],
    "relu6": ["ReLU6"],
    "hardsigmoid": ["Hardsigmoid"],
    "hardswish": ["Hardswish"],
    "elu": ["ELU"],
    "sigmoid": ["Sigmoid"],
    "tanh": ["Tanh"],
    "softplus": ["Softplus"],
    "silu": ["SiLU"],
    "gelu": ["GELU"],
    "mish": ["Mish"],
    "binary_cross_entropy": ["BCELoss"],
    "binary_cross_entropy_with_logits": ["BCEWithLogitsLoss"],
    "interpolate": ["Upsample", "UpsamplingNearest2d", "UpsamplingBilinear2d"],
}
OPERATORS = tuple(MODULES)

# Which functions a module or a patch calls. Pickles hold these words.
DIRECT, ALWAYS, AUTO = "direct", "always", "auto"
_KEEPING_FORMAT = ", keeping the format"


def is_auto(policy: str) -> bool:
    return policy.startswith(AUTO)


def chosen(ops: str | Iterable[str] | None, keep_format: bool) -> tuple[list[str], str]:
    """The operators that `ops` names, and the policy for them."""
    names = [AUTO] if ops is None else [ops] if isinstance(ops, str) else list(ops)
    policy = (AUTO if names == [AUTO] else ALWAYS) + (_KEEPING_FORMAT if keep_format else "")
    if names in ([AUTO], ["all"]):
        return list(OPERATORS), policy
    for name in names:
        if name not in OPERATORS:
            raise ValueError(
                f'unknown operator {name!r}; give "auto" or "all", or choose from '
                + ", ".join(OPERATORS)
            )
    return names, policy


def _switched(name: str, policy: str) -> Function:
    route = as_pytorch(name, ROUTES[name], keep_format=policy.endswith(_KEEPING_FORMAT))
    if not is_auto(policy):
        return entry(route)
    function = entry(dataclasses.replace(route, no_gain=NO_GAIN[route.operator]))
    return leaving_cuda_at_once(name, function) if name in TIES_ON_CUDA else function


_NAMES = [name for name in ROUTES if name.removesuffix("_") in OPERATORS]
FUNCTIONS: dict[str, dict[str, Function]] = {
    DIRECT: {name: getattr(functional, name) for name in _NAMES},
    **{
        policy: {name: _switched(name, policy) for name in _NAMES}
        for policy in (ALWAYS, AUTO, ALWAYS + _KEEPING_FORMAT, AUTO + _KEEPING_FORMAT)
    },
}
