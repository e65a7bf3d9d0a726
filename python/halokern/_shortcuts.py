"""Opens the way round PyTorch's dispatcher that extension/shortcut.h describes.

It reads two fields that the stable ABI hides. Where they lie is found here, on a tensor whose
values are known. If they are not found, every call takes the dispatcher, which is only slower.
"""

import ctypes
import functools
import operator
from collections.abc import Callable
from typing import Any

import torch

from ._internals import MISSING

_TENSOR_KEYS = ("CPU", "CUDA", "AutogradCPU", "AutocastCPU", "AutocastCUDA", "ADInplaceOrView")
_THREAD_KEYS = ("ADInplaceOrView",)  # inference mode toggles it
_WORDS_SEARCHED = 24


class _Host(ctypes.Structure):
    _fields_ = (
        ("objects", ctypes.py_object * 7),
        ("offsets", ctypes.c_ssize_t * 2),
        ("keys", ctypes.c_uint64 * 2),
    )


def _bits(names: tuple[str, ...]) -> int:
    sets = (
        torch._C.DispatchKeySet(getattr(torch._C.DispatchKey, name)).raw_repr() for name in names
    )
    return functools.reduce(operator.or_, sets)


def _offsets() -> tuple[int, int] | None:
    """Those of the TensorImpl's address in a Python tensor, and of the dispatch keys in that."""
    probe, header = torch.empty(0, device="cpu"), object.__basicsize__
    if ctypes.c_void_p.from_address(id(probe) + header).value != probe._cdata:
        return None
    words = (ctypes.c_uint64 * _WORDS_SEARCHED).from_address(probe._cdata)
    keys = torch._C._dispatch_keys(probe).raw_repr()
    return next(((header, 8 * i) for i, word in enumerate(words) if word == keys), None)


_OBJECTS = (
    *(None, False, True, torch.Tensor, torch.nn.Parameter),
    *(torch.autograd.forward_ad, "_current_level"),
)


def open_shortcuts(extension: ctypes.PyDLL) -> Callable[[Any], bool] | None:
    try:
        offsets, keys = _offsets(), (_bits(_TENSOR_KEYS), _bits(_THREAD_KEYS))
    except AttributeError:
        return None
    if offsets is None or MISSING:
        return None
    extension.halokern_open_shortcuts.restype = ctypes.py_object
    host = _Host(tuple(map(ctypes.py_object, _OBJECTS)), offsets, keys)
    return extension.halokern_open_shortcuts(ctypes.byref(host))


def shortcut(extension: ctypes.PyDLL, name: str, op: Callable[..., Any]) -> Callable[..., Any]:
    extension.halokern_shortcut.restype = ctypes.py_object
    return extension.halokern_shortcut(name.encode(), ctypes.py_object(op))
