"""The parts of the package that need PyTorch."""

import importlib.util
import sys

if sys.modules.get("torch") is None and importlib.util.find_spec("torch") is None:
    raise ModuleNotFoundError(
        "this part of halokern needs PyTorch: pip install 'halokern[torch]'. "
        "halokern.arrays works without it.",
        name="torch",
    )
