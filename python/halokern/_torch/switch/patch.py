"""Switches the whole process, by redirecting the functions of torch.nn.functional."""

from collections.abc import Iterable

from ..stock import genuine
from .auto import NEVER_TAKEN
from .patches import Patch
from .policies import FUNCTIONS, chosen, is_auto


def patch(ops: str | Iterable[str] = "auto", *, keep_format: bool = False) -> Patch:
    """Redirects the calls of torch.nn.functional that gain, "all" of them, or those named in `ops`.

    It holds for the whole process, however a function was imported. Modules follow, since they call
    these functions; Sigmoid and Tanh do not, and need convert. A result has the type and the
    strides that PyTorch would give it, or with `keep_format` those of its input.
    """
    operators, policy = chosen(ops, keep_format)
    names = [name for operator in operators for name in (operator, f"{operator}_")]
    skipped = NEVER_TAKEN if is_auto(policy) else ()
    return Patch({n: FUNCTIONS[policy][n] for n in names if n not in skipped and genuine(n)})
