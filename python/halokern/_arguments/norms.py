"""The activation that a norm takes in."""

from typing import Any

from .._generated.names import ACTIVATIONS
from .._generated.options import CHOICES
from .._native.errors import BadType, BadValue
from .values import choice, real

NAMES = CHOICES["activation"]


def read_activation(activation: Any) -> tuple[int, list[float]]:
    """Its place in NAMES, and the options that were given."""
    if activation is None:
        return 0, []
    is_list = isinstance(activation, (tuple, list)) and len(activation) > 0
    name, *options = activation if is_list else [activation]
    if not isinstance(name, str):
        raise BadType(
            'halokern: activation must be a name, or a tuple such as ("leaky_relu", 0.2), '
            f"got {activation!r}"
        )
    code = choice("activation", name, NAMES)
    if len(options) > (most := len(ACTIVATIONS.get(name, ()))):
        raise BadValue(f"halokern: the activation {name} takes {most} options, got {len(options)}")
    return code, [real(option) for option in options]
