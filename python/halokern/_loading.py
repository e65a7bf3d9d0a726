"""Loads CUDA kernels ahead of their first use."""

import re
import sys
from collections.abc import Iterable
from typing import Any

from ._arguments.values import listed, type_name
from ._native.c_api import DTYPES, FLOATS, call, current_device


def _index_of(device: Any) -> int:
    if not (found := re.fullmatch(r"cuda|(?:cuda:)?(\d{1,9})", str(device))):
        raise ValueError(f'halokern: device must be an index or such as "cuda:1", got {device!r}')
    if found[1] is not None:
        return int(found[1])
    torch = sys.modules.get("torch")
    return torch.cuda.current_device() if torch and torch.cuda.is_available() else current_device()


def load_kernels(
    ops: str | Iterable[str] | None = None, dtypes: Any = FLOATS[:3], device: Any = None
) -> None:
    """Loads every CUDA kernel of `ops`, or of all operators, for one type or a list of them.

    A kernel is otherwise loaded by its first call, which then waits for the driver, and perhaps for
    running kernels. `device` is an index, a name or a torch.device, and by default the current one.
    Types are names, NumPy's or PyTorch's. The operator "pictures" is halokern.pictures.prepare, and
    its type is that of the batch.
    """
    index = _index_of("cuda" if device is None else device)
    codes = [DTYPES.index(type_name("dtypes", dtype, DTYPES)) for dtype in listed(dtypes)]
    for op in [ops] if ops is None or isinstance(ops, str) else ops:
        for code in codes:
            call("load_kernels", op if op is None else op.encode(), code, index)
