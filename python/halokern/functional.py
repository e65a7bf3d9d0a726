"""Drop-in versions of functions in torch.nn.functional. docs/pytorch.md lists the differences.

Importing this module defines torch.ops.halokern.
"""

from . import _torch  # noqa: F401  (it says what to install if PyTorch is missing)
from ._generated import functional as _written
from ._generated.functional import *  # noqa: F403
from ._stored import publish
from ._torch.ops.stored import define_old_operators

__all__: list[str] = []
__all__ += _written.__all__

publish(globals())
define_old_operators()
