"""Loads CUDA kernels ahead of their first use."""

from collections.abc import Iterable
from typing import Any

from ._c_api import DTYPES, FLOATS, call


def load_kernels(
    ops: str | Iterable[str] | None = None, dtypes: Any = FLOATS[:3], device: Any = 0
) -> None:
    """Loads every CUDA kernel of `ops`, or of all operators, for one type or a list of them.

    A kernel is otherwise loaded by its first call, which then waits for the driver, and perhaps for
    running kernels. `device` is an index or a torch.device; types are names, NumPy's or PyTorch's.
    The operator "pictures" is halokern.pictures.prepare, and its type is that of the batch.
    """
    index = device if isinstance(device, int) else device.index or 0
    for op in [ops] if ops is None or isinstance(ops, str) else ops:
        for dtype in dtypes if isinstance(dtypes, (list, tuple)) else [dtypes]:
            name = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
            if name not in DTYPES:
                raise TypeError(f"halokern: the types are {', '.join(DTYPES)}, got {dtype!r}")
            call("load_kernels", op if op is None else op.encode(), DTYPES.index(name), index)
