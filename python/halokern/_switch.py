"""The functions that convert and patch put in place of PyTorch's."""

import dataclasses
from collections.abc import Iterable

from . import functional
from ._auto import NO_GAIN
from ._conventions import CONVENTIONS
from ._rule import ROUTES, Function, Route, entry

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


def chosen(ops: str | Iterable[str] | None) -> tuple[list[str], str]:
    """The operators that `ops` names, and the policy for them."""
    if ops is None or ops == AUTO:
        return list(OPERATORS), AUTO if ops else ALWAYS
    names = [ops] if isinstance(ops, str) else list(ops)
    for name in names:
        if name not in OPERATORS:
            raise ValueError(
                f'unknown operator {name!r}; give "auto", or choose from {", ".join(OPERATORS)}'
            )
    return names, ALWAYS


def switched(name: str, policy: str) -> Route:
    route = ROUTES[name]
    no_gain = NO_GAIN[route.operator] if policy == AUTO else None
    return dataclasses.replace(route, switched=True, no_gain=no_gain, **CONVENTIONS.get(name, {}))


FUNCTIONS: dict[str, dict[str, Function]] = {
    DIRECT: {name: getattr(functional, name) for name in ROUTES},
    ALWAYS: {name: entry(switched(name, ALWAYS)) for name in ROUTES},
    AUTO: {name: entry(switched(name, AUTO)) for name in ROUTES},
}
