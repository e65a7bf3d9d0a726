"""The words in which operators/ describes an operator. docs/add-an-operator.md is the guide."""

import re
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, TypeVar

T = TypeVar("T")


def camel_case(name: str) -> str:
    return name.title().replace("_", "")


def names_in(expression: str) -> list[str]:
    return re.findall(r"[A-Za-z_]\w*", expression)


@dataclass(frozen=True)
class Kind:
    """An option's type in each language. For a list, `c` is that of its items."""

    cpp: str
    c: str
    schema: str
    item: str = ""  # in C++, if this is a list


REAL = Kind("double", "double", "float")
FLOAT = Kind("float", "float", "float")
FLAG = Kind("bool", "int32_t", "bool")
INT = Kind("int", "int32_t", "int")
INT64 = Kind("std::int64_t", "int64_t", "int")
LENGTH = Kind("std::int64_t", "int64_t", "SymInt")
UINT64 = Kind("std::uint64_t", "uint64_t", "SymInt")
TENSOR = Kind("std::optional<ConstTensorView>", "const halokern_tensor*", "Tensor?")
UPDATED_TENSOR = Kind("std::optional<TensorView>", TENSOR.c, "Tensor(a!)?")
TENSORS = TENSOR, UPDATED_TENSOR
DIMS = Kind("Dims", "int64_t", "SymInt[]", "std::int64_t")
INTERVALS = Kind("std::vector<Interval>", "double", "float[]", "Interval")
STRING = Kind("std::string", "const char*", "int")  # PyTorch gives its place among the choices


def list_of(kind: Kind) -> Kind:
    return Kind(f"std::vector<{kind.cpp}>", kind.c, f"{kind.schema}[]", kind.cpp)


@dataclass
class Enum:
    name: str
    values: Sequence[str]
    prefix: str  # of its constants in C
    doc: str = ""

    def words_of(self, value: str) -> list[str]:
        return re.split(r"(?<=[a-z])(?=[A-Z][a-z])", value)

    def in_c(self, value: str) -> str:
        return self.prefix + "_".join(self.words_of(value)).upper()


@dataclass
class Option:
    """`default` is a number, a flag, or a value of the Enum. Of `choices`, it is the first."""

    name: str
    type: Kind | Enum
    default: Any = None
    doc: str = ""
    choices: Sequence[str] = ()
    is_in_cpp: bool = True
    most_items: int = 0  # of a list, if that is more than two for each axis

    @property
    def kind(self) -> Kind:
        return Kind(self.type.name, "int32_t", "int") if isinstance(self.type, Enum) else self.type


@dataclass
class Struct:
    """Options that several operators share. They are one field in C++, and several elsewhere."""

    name: str
    field: str
    options: Sequence[Option]
    doc: str = ""


@dataclass
class Range:
    """What some options must meet, as an expression that is both C++ and Python."""

    condition: str
    message: str


@dataclass
class Options:
    name: str
    fields: Sequence[Option | Struct] = ()
    _: KW_ONLY
    doc: str = ""
    range: Range | None = None
    c_order: str = ""  # if it is not that of C++. Released binaries depend on it.
    cpp_stem: str = ""

    @property
    def cpp(self) -> str:
        return f"{self.cpp_stem or camel_case(self.name)}Options"

    @property
    def c(self) -> str:
        return f"halokern_{self.name}_options"

    @property
    def c_defaults(self) -> str:
        return f"HALOKERN_{self.name.upper()}_DEFAULTS"

    def flat(self) -> dict[str, Option]:
        """In C's order, by their paths in C++."""
        order = self.c_order.split() or None
        options: dict[str, Option] = {}
        for each in self.fields:
            if isinstance(each, Struct):
                options |= {f"{each.field}.{option.name}": option for option in each.options}
            else:
                options[each.name] = each
        if order:
            return dict(sorted(options.items(), key=lambda it: order.index(it[0].split(".")[0])))
        return options

    def in_range(self) -> list[str]:
        used = names_in(self.range.condition) if self.range else []
        return [name for name in self.flat() if name in used]


@dataclass
class Input:
    name: str
    _: KW_ONLY
    is_optional: bool = False
    is_mask: bool = False


@dataclass
class Output:
    """`rule` gives the shape, type and layout of a result that the Python package allocates.

    It is an expression of the function's arguments that is both C++ and Python, in the words of
    python/extension/results.h. A result is empty, and not computed, unless the flag `when` is set.
    """

    name: str
    rule: str = ""
    _: KW_ONLY
    is_optional: bool = False
    is_mask: bool = False
    when: str = ""


@dataclass
class Torch:
    """How an operator in torch.ops.halokern differs from its function."""

    takes: str = ""  # further arguments for the rules, as in a schema
    omits: str = ""  # options, which keep their defaults
    sets: dict[str, str] = field(default_factory=dict)  # arguments that follow from others, in C++
    in_place: bool = False  # whether a twin writes its first result to its first input


@dataclass
class Function:
    name: str
    tensors: Sequence[Input | Output]
    options: Options
    doc: str = ""
    torch: Torch = field(default_factory=Torch)
    body: str = ""  # in C++, unless runtime/operators/ has it

    @property
    def inputs(self) -> list[Input]:
        return [each for each in self.tensors if isinstance(each, Input)]

    @property
    def outputs(self) -> list[Output]:
        return [each for each in self.tensors if isinstance(each, Output)]

    @property
    def has_rules(self) -> bool:
        return all(output.rule for output in self.outputs)


@dataclass
class ShapeFunction:
    """Gives a shape from others of one rank, and from a list `size` if it takes one."""

    name: str
    shapes: Sequence[str]
    result: str
    options: Options | None = None
    doc: str = ""
    takes_size: bool = False


@dataclass
class Text:
    """Declarations that follow no pattern. runtime/operators/ defines their functions."""

    cpp: str = ""
    c: str = ""


@dataclass
class Module:
    """The namesake of a module of torch.nn, which calls the operator with these arguments. Without
    any it is written by hand, in the header's namesake in _torch/modules/."""

    name: str
    arguments: str = ""
    subclasses: Sequence[str] = ()


@dataclass
class Signature:
    """A Python function. The build writes it, and hands its arguments as one named tuple to its
    namesakes in _torch/ops/ and _torch/portable/, in the files that are named after its header.

    With the flag `pair` it has two results. With `of_numpy`, its result for a NumPy array, it is in
    halokern.arrays too, from _arrays/. The flag `retypes` gives that array another type. `module`
    names a class of halokern.nn that calls it. With `takes_integers`, its input may hold any.
    """

    name: str
    parameters: str  # as Python writes them, with the hints of _arguments/hints.py
    doc: str
    _: KW_ONLY
    pair: str = ""
    of_numpy: str = ""
    retypes: str = ""
    module: str = ""
    takes_integers: bool = False


@dataclass
class Kernel:
    """`build` names its forms, types and targets in kernels.json. `generator` is C++. By default
    it is the kernel's namesake in the namespace `cpu` or `cuda` of the family's schedules."""

    name: str
    build: str
    generator: str = ""


Declaration = Enum | Struct | Options | Function | ShapeFunction | Text


@dataclass
class Operator:
    name: str
    declarations: Sequence[Declaration]
    _: KW_ONLY
    kernels: Sequence[Kernel] = ()
    also_launches: Sequence[str] = ()  # the kernels of these operators
    # Its functions in halokern.functional, which lie in the header's namesake in _torch/ops/.
    functional: Sequence[str] = ()
    signature: Signature | None = None  # of one that the build writes
    modules: Sequence[Module] = ()  # with any, patch and convert switch it
    is_switched: bool = False  # whether patch does so, though it has no module
    is_in_arrays: bool = False  # whether the build writes it for halokern.arrays

    def all(self, kind: type[T]) -> list[T]:
        return [each for each in self.declarations if isinstance(each, kind)]


@dataclass
class Header:
    name: str
    doc: str
    operators: Sequence[Operator]
    includes: Sequence[str] = ("context", "tensor")
    bodies_call: str = ""  # the header in runtime/operators/ that its functions' bodies need

    def all(self, kind: type[T]) -> list[T]:
        return [each for operator in self.operators for each in operator.all(kind)]


@dataclass
class Family:
    """A library. Its own folder in generators/ and schedules/ is the first of `folders`."""

    name: str
    bases: Sequence["Family"]  # which it calls; its kernels build on those of the first
    folders: Sequence[str]
    _: KW_ONLY
    headers: Sequence[Header] = ()
    kernels: Sequence[Kernel] = ()  # that its operators share
    planning: str = ""  # its folder in runtime/planning/, if that has another name
    epilogues: str = ""  # the function of its generators that lists them, unless it resamples
    has_limits: bool = True  # that a large call must meet before its result is allocated

    @property
    def operators(self) -> list[Operator]:
        return [operator for header in self.headers for operator in header.operators]

    @property
    def all_kernels(self) -> list[Kernel]:
        return [*self.kernels, *(each for op in self.operators for each in op.kernels)]

    def with_bases(self) -> list["Family"]:
        below = {each.name: each for base in self.bases for each in base.with_bases()}
        return [self, *below.values()]
