"""PyTorch's private names. Any release may drop one, so each has a way to do without it: a public
function, or else the cautious answer, which sends more calls to PyTorch."""

import contextlib
import ctypes
import functools
import operator
import pkgutil
import sys
from collections.abc import Callable
from typing import Any, TypeVar

import torch
import torch.compiler.config
from torch import Tensor
from torch.autograd import Function, forward_ad
from torch.overrides import has_torch_function_unary

F = TypeVar("F", bound=Callable[..., Any])

with torch.inference_mode(False):
    EMPTY = torch.empty(0, device="cpu")


def find(name: str, otherwise: Any = None) -> Any:
    """`name` is a module and an attribute, as in "torch._C:DispatchKey"."""
    try:
        return pkgutil.resolve_name(name)
    except (ImportError, AttributeError):
        return otherwise


# The fields of an autograd node's context, by our names. Calling its methods would take longer.
_CONTEXT = {
    name: f"torch.autograd.function:BackwardCFunction.{field}"
    for name, field in {
        "kept": "to_save",
        "written": "dirty_tensors",
        "fills_in_zeros": "materialize_grads",
        "kept_as_stored": "_raw_saved_tensors",
        "results": "_input_metadata",
    }.items()
}
# Our autograd nodes cannot do without these.
_NEEDED = (
    *_CONTEXT.values(),
    "torch.autograd.function:InplaceFunction._backward_cls",
    *("torch:Tensor._version", "torch:Tensor._base", "torch.autograd.forward_ad:_current_level"),
)
MISSING = next((name.partition(":")[2] for name in _NEEDED if find(name) is None), None)

version_of, base_of = operator.attrgetter("_version"), operator.attrgetter("_base")
FORWARD_LEVEL = forward_ad, "_current_level"
MODULE_OF_BUILTINS = "torch._C._nn"
has_function_mode = find(
    "torch._C:_is_torch_function_mode_enabled", lambda: has_torch_function_unary(EMPTY)
)
has_functorch_transform = find("torch._C:_are_functorch_transforms_active", lambda: True)
saved_tensor_hooks = find("torch._C._autograd:_top_saved_tensors_default_hooks", lambda _: True)
increment_versions = find("torch._C:_increment_version", torch.autograd.graph.increment_version)
# Of a CUDA device's index. The public way makes an object, which takes longer than a launch.
current_stream = find(
    "torch._C:_cuda_getCurrentRawStream", lambda index: torch.cuda.current_stream(index).cuda_stream
)
without_dispatch_modes = find(
    "torch.utils._python_dispatch:_disable_current_modes", contextlib.nullcontext
)
# Where a checkpoint keeps its function. Other libraries' reentrant ones have copied the first.
CHECKPOINTS = [
    (torch.autograd.function.FunctionCtx, "run_function"),
    (find("torch.utils.checkpoint:_CheckpointFrame"), "recompute_fn"),
]

# Newer versions of PyTorch have dropped TorchScript.
find_builtin = find("torch.jit._builtins:_find_builtin")
register_builtin = find("torch.jit._builtins:_register_builtin")
overloads_of = find("torch.jit._script:_get_overloads")
compiled_overloads = find("torch.jit._state:_jit_function_overload_caching")

_without_subclasses = find("torch._C:DisableTorchFunctionSubclass")
_function_modes = find("torch.overrides:_get_current_function_mode_stack", lambda: [None])
_DeviceContext = find("torch.utils._device:DeviceContext")
_count_dispatch_modes = find("torch._C:_len_torch_dispatch_stack")
_dispatch_mode_at = find("torch._C:_get_dispatch_stack_at", lambda _: None)
_compile_context = find("torch._guards:CompileContext.try_get", torch.compiler.is_compiling)
_creation_of = find("torch._C._autograd:_get_creation_meta", lambda _: None)
_USUAL_CREATION = find("torch._C._autograd:CreationMeta.DEFAULT", ...)


def has_observing_function_mode() -> bool:
    """The one behind `with torch.device(...)` only fills in arguments."""
    return has_function_mode() and any(type(m) is not _DeviceContext for m in _function_modes())


def has_observing_dispatch_mode() -> bool:
    """Those of selective checkpointing only keep results, ours as well as any."""
    if _count_dispatch_modes is None:
        from torch.fx.experimental.proxy_tensor import get_proxy_mode  # slow to import

        return get_proxy_mode() is not None
    return any(
        type(_dispatch_mode_at(i)).__module__ != "torch.utils.checkpoint"
        for i in range(_count_dispatch_modes())
    )


_HOOKS = ("_forward_hooks", "_forward_pre_hooks", "_backward_hooks", "_backward_pre_hooks")
_GLOBAL_HOOKS = [find(f"torch.nn.modules.module:_global{name}", True) for name in _HOOKS]


def has_hooks(module: torch.nn.Module) -> bool:
    """Whether anything may watch its calls."""
    return any(_GLOBAL_HOOKS) or any(getattr(module, name, True) for name in _HOOKS)


def is_forward_mode() -> bool:
    return getattr(*FORWARD_LEVEL, 0) >= 0


def is_past_dynamo() -> bool:
    """Whether torch.compile is running the functions that Dynamo left whole."""
    return bool(_compile_context())


def is_ordinary_view(view: Tensor) -> bool:
    """Whether it is known to be one that autograd lets a program change in place."""
    return _creation_of(view) == _USUAL_CREATION


def only_carries_metadata(tensor: Tensor) -> bool:
    """Whether its class leaves the kernels to PyTorch."""
    return type(tensor).__torch_dispatch__ is Tensor.__torch_dispatch__


def as_plain(tensor: Tensor) -> Tensor:
    """Its values with no subclass. Dynamo cannot trace the public way, and a compiled graph would
    give a kernel the subclass itself in place of a mere view or copy."""
    if _without_subclasses is None or not torch.compiler.is_dynamo_compiling():
        return tensor.as_subclass(Tensor)
    with _without_subclasses():
        return torch.maximum(tensor, tensor)


def while_tracing(function: F) -> F:
    """Dynamo runs such a function once, as it traces, and keeps it out of the graph.

    This is torch.compiler.assume_constant_result, without the seconds that importing Dynamo takes.
    """
    function._dynamo_marked_constant = True  # type: ignore[attr-defined]
    return function


def no_compilation() -> contextlib.AbstractContextManager[Any]:
    """Waits for other threads' torch.compile, and holds them off."""
    frames = sys.modules.get("torch._dynamo.convert_frame")
    return getattr(frames, "compile_lock", contextlib.nullcontext())


def place_of_cache_tag() -> tuple[Any, str]:
    """The object and the attribute that tag the compiler's cache for every thread. In newer
    versions of PyTorch, the public setting holds for one alone."""
    entry = find("torch.compiler.config:_config", {}).get("cache_key_tag")
    is_known = hasattr(entry, "env_value_force")
    return (entry, "env_value_force") if is_known else (torch.compiler.config, "cache_key_tag")


def quick_apply(node: Any) -> Callable[..., Any]:
    """It skips the parts of Function that are in Python, which serve torch.func and `vjp`."""
    if MISSING:
        return node.apply
    node._backward_cls.apply = node.backward
    for name, field in _CONTEXT.items():
        setattr(node._backward_cls, name, find(field))
    return super(Function, node).apply


def _bits(*names: str) -> int:
    keys = (getattr(torch._C.DispatchKey, name) for name in names)
    return functools.reduce(operator.or_, (torch._C.DispatchKeySet(key).raw_repr() for key in keys))


def layout_of_tensors() -> tuple[tuple[int, int], tuple[int, int]] | None:
    """The offsets and the keys of a Host in extension/shortcut.h, which the stable ABI hides. They
    are found on a tensor whose values are known."""
    header, words_searched = object.__basicsize__, 24
    try:
        if MISSING or ctypes.c_void_p.from_address(id(EMPTY) + header).value != EMPTY._cdata:
            return None
        words = (ctypes.c_uint64 * words_searched).from_address(EMPTY._cdata)
        place = words[:].index(torch._C._dispatch_keys(EMPTY).raw_repr())
        usual = "CPU", "CUDA", "AutogradCPU", "AutocastCPU", "AutocastCUDA", "ADInplaceOrView"
        return (header, 8 * place), (_bits(*usual), _bits("ADInplaceOrView"))
    except (AttributeError, ValueError):
        return None
