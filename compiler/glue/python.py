"""The modules of halokern._generated."""

from collections.abc import Iterator, Sequence
from itertools import starmap

from . import signatures
from .activation import Activation
from .c import members_of
from .description import *
from .pytorch import parameters_of, rule_of
from .text import lines

_TYPING = "from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload\n"
_HINTS = "from .._arguments.hints import *"


def _signatures(headers: Sequence[Header]) -> list[tuple[Signature, str]]:
    """Each with the name of its header."""
    return [(op.signature, each.name) for each in headers for op in each.operators if op.signature]


def _arguments(headers: Sequence[Header]) -> Iterator[str]:
    yield f"from __future__ import annotations\n\n{_TYPING}\n{_HINTS}\n"
    yield "if TYPE_CHECKING:\n    import torch\n    from torch import Tensor"
    yield from (signatures.named_tuple(signature) for signature, _ in _signatures(headers))


def _ctype(kind: str) -> str:
    special = {"const char*": "c_char_p", TENSOR.c: "POINTER(Tensor)", "size_t": "c_size_t"}
    if kind not in special and kind.endswith("*"):
        return f"POINTER({_ctype(kind.removeprefix('const ')[:-1])})"
    return special.get(kind, f"c_{kind.removesuffix('_t')}")


def _field_value(option: Option) -> tuple[str, str]:
    """Its parameter in a struct's constructor, and what that gives the struct."""
    name, kind = option.name, option.kind
    if kind.item:
        return f"{name}: Any = ()", f"*counted({_ctype(kind.c)}, {name})"
    if kind is STRING:
        return f"{name}: int = 0", f"CHOICES[{name!r}][{name}].encode()"
    if isinstance(option.type, Enum):
        return f"{name}: int = {option.type.values.index(option.default)}", name
    return f"{name}: Any = {option.default}", name


def _struct(options: Options) -> str:
    flat = options.flat().values()
    fields = [f'("{name}", {_ctype(kind)})' for each in flat for kind, name, _ in members_of(each)]
    pairs = [_field_value(option) for option in flat]
    return f"""
class {options.cpp}(Structure):
    _fields_ = [{", ".join(['("struct_size", c_size_t)', *fields])}]

    def __init__({", ".join(["self", *(parameter for parameter, _ in pairs)])}) -> None:
        Structure.__init__({", ".join(["self", "sizeof(self)", *(value for _, value in pairs)])})
"""


def _range_check(options: Options) -> str:
    if not options.range:
        return ""
    names = options.in_range()
    got = " and ".join(f"{{{name}}}" for name in names)
    return f"""
def check_{options.name}({", ".join(f"{name}: float" for name in names)}) -> None:
    if not ({options.range.condition}):
        raise BadValue(f"halokern: {options.range.message}, got {got}")
"""


def _options(headers: Sequence[Header]) -> Iterator[str]:
    yield "from ctypes import *\nfrom math import inf as INFINITY\nfrom typing import Any\n"
    yield "from .._native.c_api import Tensor, counted\nfrom .._native.errors import BadValue\n"
    for enum in (each for header in headers for each in header.all(Enum)):
        names = tuple("-".join(enum.words_of(value)).lower() for value in enum.values)
        yield f"{'_'.join(enum.words_of(enum.name)).upper()}S = {names}"
    structs = [each for header in headers for each in header.all(Options)]
    choices = {x.name: x.choices for each in structs for x in each.flat().values() if x.choices}
    yield f"CHOICES: dict[str, tuple[str, ...]] = {choices}"
    yield from (_struct(each) + _range_check(each) for each in structs)


def _results(headers: Sequence[Header]) -> Iterator[str]:
    yield "from typing import Any\n\nfrom .._native.results import *"
    for function in (each for header in headers for each in header.all(Function) if each.has_rules):
        rules = ", ".join(map(rule_of, function.outputs))
        used = "".join(
            f"{name}: Any, " for name in parameters_of(function) if name in names_in(rules)
        )
        yield f"\ndef of_{function.name}(*, {used}**_: Any) -> list[Result]:\n    return [{rules}]"


def _parameter(option: Option) -> str:
    hint = "Array" if option.kind is TENSOR else type(option.default).__name__
    return f"{option.name}: {hint} = {option.default!r}"


def _array_function(operator: Operator) -> str:
    function, options = operator.all(Function)[0], operator.all(Options)[0]
    first, *others = (each.name for each in function.inputs)
    inplace = isinstance(operator, Activation) and operator.inplace
    flat = options.flat().values()
    parameters = [
        f"{first}: ArrayT",
        *(f"{name}: Array" for name in others),
        *map(_parameter, flat),
    ]
    parameters += ["inplace: bool = False"] * inplace
    operands = [f"{first}=call.input", *(f'{name}=call.read("{name}", {name})' for name in others)]
    values = [f'call.pointer("{x.name}", {x.name})' if x.kind is TENSOR else x.name for x in flat]
    used = names_in(" ".join(map(rule_of, function.outputs)))
    operands += [f"{x.name}={x.name}" for x in flat if x.name in used]
    return f'''
def {function.name}({", ".join(parameters)}, **how: Any) -> ArrayT:
    """{function.doc or options.doc}"""
    call = Call({first}, {"inplace, " * inplace}**how)
    planned = results.of_{function.name}({", ".join(operands)})
    return call.run("{function.name}", planned, options.{options.cpp}({", ".join(values)}))[0]
'''


def _arrays(headers: Sequence[Header], operators: Sequence[Operator]) -> Iterator[str]:
    written = [operator for operator in operators if operator.is_in_arrays]
    signed = [pair for pair in _signatures(headers) if pair[0].of_numpy]
    yield f"{_TYPING}\nimport numpy as np\nfrom numpy.typing import NDArray\n\n{_HINTS}"
    yield from sorted({f"from .._arrays import {header}" for _, header in signed})
    yield "from .._arrays.call import Call\nfrom . import arguments, options, results\n"
    yield f"__all__ = {[op.name for op in written] + [each.name for each, _ in signed]}"
    yield from map(_array_function, written)
    yield from starmap(signatures.for_arrays, signed)


def _activation_function(activation: Activation, suffix: str) -> str:
    name, options = activation.name, activation.options
    takes_inplace = activation.inplace and not suffix
    parameters = ["input: Tensor", *map(_parameter, options.flat().values())]
    parameters += ["inplace: bool = False"] * takes_inplace
    arguments = ["input", "inplace" if takes_inplace else str(bool(suffix)), *options.flat()]
    check = f"options.check_{name}({', '.join(options.in_range())})\n    " if options.range else ""
    return f'''
@served()
def {name}{suffix}({", ".join(parameters)}) -> Tensor:
    """{f"{name} in place." if suffix else activation.doc}"""
    {check}return activation("{name}", {", ".join(arguments)})
'''


def _suffixes(operator: Operator) -> list[str]:
    """Of the functions that the build writes for it in halokern.functional."""
    is_written = isinstance(operator, Activation) and not operator.has_own_python
    return ["", "_"][: 1 + getattr(operator, "underscore", 0)] if is_written else []


def _functional_names(operators: Sequence[Operator]) -> list[str]:
    written = [op.name + suffix for op in operators for suffix in _suffixes(op)]
    signed = [op.signature.name for op in operators if op.signature]
    return sorted([*written, *signed, *(name for op in operators for name in op.functional)])


def _functional(headers: Sequence[Header], operators: Sequence[Operator]) -> Iterator[str]:
    yield f"{_TYPING}\nimport torch\nfrom torch import Tensor\n\n{_HINTS}"
    yield "from .._torch.ops.activations import activation"
    for header in headers:
        names = [name for operator in header.operators for name in operator.functional]
        yield from (f"from .._torch.ops.{header.name} import {name}" for name in names)
        if _signatures([header]):
            yield f"from .._torch.ops import {header.name}"
            yield f"from .._torch.portable import {header.name} as portable_{header.name}"
    yield "from .._torch.rule import served, whole_under_fx"
    yield "from .._torch.support import REALS\nfrom . import arguments, options\n"
    yield f"__all__ = {_functional_names(operators)}"
    yield from starmap(signatures.for_functional, _signatures(headers))
    for each in operators:
        if isinstance(each, Activation):
            yield from (_activation_function(each, suffix) for suffix in _suffixes(each))


def _module(operator: Operator, module: Module) -> str:
    tensors = (f"{each}: Tensor" for each in module.arguments.split(", ") if "self." not in each)
    return f"""
class {module.name}(Switched, nn.{module.name}):
    def forward(self, {", ".join(tensors)}) -> Tensor:
        return self._function("{operator.name}")({module.arguments})
""" + lines(f"\nclass {name}({module.name}, nn.{name}):\n    pass" for name in module.subclasses)


def _module_names(operator: Operator) -> list[str]:
    return [name for module in operator.modules for name in (module.name, *module.subclasses)]


def _modules(headers: Sequence[Header], operators: Sequence[Operator]) -> Iterator[str]:
    signed = [op.signature for op in operators if op.signature and op.signature.module]
    namesakes = [name for operator in operators for name in _module_names(operator)]
    yield "import torch\nimport torch.nn.functional as F  # TorchScript looks for it here"
    yield f"from torch import Tensor, nn\n\nfrom .. import functional\n{_HINTS}"
    yield "from .._torch.switch.policies import Switched\n"
    for header in headers:
        by_hand = (x.name for op in header.operators for x in op.modules if not x.arguments)
        yield from (f"from .._torch.modules.{header.name} import {name}" for name in by_hand)
    yield f"__all__ = {namesakes + [signature.module for signature in signed]}"
    yield from (
        _module(operator, module)
        for operator in operators
        for module in operator.modules
        if module.arguments
    )
    yield from map(signatures.for_nn, signed)


def _names(operators: Sequence[Operator]) -> Iterator[str]:
    yield f"FUNCTIONS = {_functional_names(operators)}"
    defaults = {
        each.name: {name: option.default for name, option in each.options.flat().items()}
        for each in operators
        if isinstance(each, Activation)
    }
    yield f"ACTIVATIONS: dict[str, dict[str, float]] = {defaults}"
    switched = {op.name: _module_names(op) for op in operators if op.modules or op.is_switched}
    yield f"MODULES: dict[str, list[str]] = {switched}"


def modules(headers: Sequence[Header]) -> dict[str, str]:
    operators = [operator for header in headers for operator in header.operators]
    return {
        "__init__.py": '"""The build writes these modules from operators/."""\n',
        "options.py": lines(_options(headers)),
        "results.py": lines(_results(headers)),
        "arguments.py": lines(_arguments(headers)),
        "arrays.py": lines(_arrays(headers, operators)),
        "functional.py": lines(_functional(headers, operators)),
        "modules.py": lines(_modules(headers, operators)),
        "names.py": lines(_names(operators)),
    }
