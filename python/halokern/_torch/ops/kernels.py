"""Loads the kernels, which know nothing of autograd, and tells PyTorch what their results are."""

import ctypes
from collections.abc import Callable
from itertools import count, takewhile
from typing import Any

import torch
from torch import Tensor

from ..._generated import results
from ..._native.c_api import DTYPES, PATH
from ..._native.errors import BY_STATUS
from ..._native.results import Operand, Result
from ..internals import FORWARD_LEVEL, layout_of_tensors

_TYPES = [getattr(torch, name) for name in DTYPES]
TYPE_CODES = {dtype: code for code, dtype in enumerate(_TYPES)}

extension = ctypes.PyDLL(PATH)
extension.halokern_register.restype = extension.halokern_schema.restype = ctypes.c_char_p
extension.halokern_schema.argtypes = [ctypes.c_size_t]
extension.halokern_open_shortcuts.restype = extension.halokern_shortcut.restype = ctypes.py_object

if _problem := extension.halokern_register(b"halokern_kernels"):
    raise ImportError(_problem.decode())

_operators = torch.ops.halokern_kernels
_listed = (text.decode() for text in takewhile(bool, map(extension.halokern_schema, count())))
SCHEMAS = {text.partition("(")[0]: text for text in _listed}


class _Host(ctypes.Structure):
    _fields_ = (
        ("objects", ctypes.py_object * 8),
        ("offsets", ctypes.c_ssize_t * 2),
        ("keys", ctypes.c_uint64 * 2),
    )


def _open_shortcuts() -> Callable[[Any], bool] | None:
    """See extension/shortcut.h. Without them every call takes the dispatcher, which is slower."""
    if (layout := layout_of_tensors()) is None:
        return None
    objects = None, False, True, Tensor, torch.nn.Parameter, *FORWARD_LEVEL, BY_STATUS
    host = _Host(tuple(map(ctypes.py_object, objects)), *layout)
    return extension.halokern_open_shortcuts(ctypes.byref(host))


_is_plain = _open_shortcuts()
# A quick test for the common case: an ordinary float tensor, in a thread that nothing observes.
is_plain: Callable[[Any], bool] = _is_plain or (lambda _: False)


def parameters(name: str) -> dict[str, str]:
    """Their types, by name."""
    listed = SCHEMAS[name].partition("(")[2].rpartition(") ->")[0].split(", ")
    return {key: kind for kind, key in map(str.split, listed)}


def overloads(schema: str) -> dict[str, str]:
    """The schemas by name. A compiler takes a list of floats for a constant, so "varying" has
    tensors on the CPU in their place."""
    name = schema.partition("(")[0]
    varying = schema.replace("float[]", "Tensor").replace("(", ".varying(", 1)
    return {name: schema} | ({f"{name}.varying": varying} if "float[]" in schema else {})


def _places_of_floats(name: str) -> list[int]:
    return [i for i, kind in enumerate(parameters(name).values()) if kind == "float[]"]


def overload_for(operator: Any, name: str) -> Callable[..., Any]:
    """Calls the one that the arguments ask for."""
    if not (places := _places_of_floats(name)):
        return operator.default

    def call(*arguments: Any) -> Any:
        varies = isinstance(arguments[places[0]], Tensor)
        return (operator.varying if varies else operator.default)(*arguments)

    return call


def kernel(name: str) -> Callable[..., Any]:
    op = overload_for(getattr(_operators, name), name)

    def dispatch(*arguments: Any) -> Any:
        extension.halokern_take_status()
        try:
            return op(*arguments)
        except RuntimeError as error:
            if status := extension.halokern_take_status():
                raise BY_STATUS[status](*error.args) from None
            raise

    if not _is_plain:
        return dispatch
    return extension.halokern_shortcut(name.encode(), ctypes.py_object(dispatch))


def _with_lists(name: str) -> Callable[..., Any]:
    op, places = getattr(_operators, name).default, _places_of_floats(name)
    return lambda *given: op(*(a.tolist() if i in places else a for i, a in enumerate(given)))


def _empty(result: Result, first: Tensor) -> Tensor:
    dtype = _TYPES[result.dtype]
    if result.model:
        return torch.empty_like(result.model.array, dtype=dtype)
    if result.strides:
        return first.new_empty_strided(result.shape, result.strides, dtype=dtype)
    return first.new_empty(result.shape, dtype=dtype)


def _fake(name: str) -> Callable[..., Any]:
    rule, is_in_place = getattr(results, f"of_{name.removesuffix('_')}"), name.endswith("_")

    def fake(*arguments: Any) -> Any:
        named = {
            key: Operand(TYPE_CODES[x.dtype], x.shape, x.stride(), x)
            if isinstance(x, Tensor)
            else x
            for key, x in zip(parameters(name), arguments, strict=True)
        }
        made = tuple(_empty(result, arguments[0]) for result in rule(**named)[is_in_place:])
        return made[0] if len(made) == 1 else made or None

    return fake


_registrations = torch.library.Library("halokern_kernels", "FRAGMENT")
for _name in SCHEMAS:
    for _overload, _schema in overloads(SCHEMAS[_name]).items():
        if _overload != _name:
            _registrations.define(_schema)
            _registrations.impl(_overload, _with_lists(_name), "CompositeExplicitAutograd")
        torch.library.register_fake(f"halokern_kernels::{_overload}", _fake(_name))
        _registrations.impl(_overload, torch.library.fallthrough_kernel, "Autograd")
