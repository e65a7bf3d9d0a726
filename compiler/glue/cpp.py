"""The public C++ headers, and what the wrapper takes from an operator's description."""

from collections.abc import Sequence

from .activation import FORMS, Activation
from .description import *
from .text import comment, includes, lines, listing


def literal(option: Option) -> str:
    """Of a number or a flag, in C++."""
    return repr(option.default).lower().removesuffix(".0") + (
        "F" if option.type is FLOAT and option.default % 1 else ""
    )


def _field(each: Option | Struct) -> str:
    if isinstance(each, Struct):
        return f"  {each.name} {each.field} = {{}};\n"
    if isinstance(each.type, Enum):
        default = f"{each.type.name}::{each.default}"
    else:
        default = "{}" if each.default is None else literal(each)
    doc = each.doc
    if each.choices:
        default, *others = (f'"{choice}"' for choice in each.choices)
        doc = f"Or {', '.join(others[:-1])} or {others[-1]}. {doc}"
    return comment(doc, "  ") + f"  {each.kind.cpp} {each.name} = {default};\n"


def _struct(name: str, fields: Sequence[Option | Struct]) -> str:
    body = "".join(_field(each) for each in fields if isinstance(each, Struct) or each.is_in_cpp)
    return f"struct {name} {{\n{body}}};\n" if body else f"struct {name} {{}};\n"


def _parameter(tensor: Input | Output) -> str:
    view = "TensorView" if isinstance(tensor, Output) else "ConstTensorView"
    kind = (
        "MaskView" if tensor.is_mask else f"std::optional<{view}>" if tensor.is_optional else view
    )
    return f"const {kind}& {tensor.name}"


def _signature(function: Function, default: str, tail: str) -> str:
    *first, last = function.tensors
    items = [*map(_parameter, first), _parameter(last) + (default if last.is_optional else "")]
    items += [f"const {function.options.cpp}& options{default}", f"const Context& context{default}"]
    return listing(f"void {function.name}(", items, tail)


def _declaration(each: Declaration) -> str:
    match each:
        case Text():
            return each.cpp.lstrip("\n")
        case Enum():
            code = listing(f"enum class {each.name} {{ ", each.values, " };")
        case Struct():
            code = _struct(each.name, each.options)
        case Options():
            code = _struct(each.cpp, each.fields)
        case Function():
            code = _signature(each, " = {}", ");")
        case ShapeFunction():
            items = [f"const Dims& {name}" for name in (*each.shapes, *["size"] * each.takes_size)]
            items += [f"const {each.options.cpp}& options = {{}}"] if each.options else []
            code = listing(f"Dims {each.name}(", items, ");")
    return comment(each.doc) + code


def paragraphs(header: Header, codes: Sequence[Sequence[str]]) -> str:
    """`codes` has the declarations of each operator. Those of an activation stay together."""
    return "\n".join(
        ("" if isinstance(operator, Activation) else "\n").join(filter(None, own))
        for operator, own in zip(header.operators, codes, strict=True)
    )


def public_header(header: Header) -> str:
    codes = [[*map(_declaration, operator.declarations)] for operator in header.operators]
    body = paragraphs(header, codes)
    standard = [name for name in ("optional", "string", "vector") if f"std::{name}" in body]
    return (
        comment(header.doc)
        + "#pragma once\n\n"
        + lines([*(f"#include <{name}>" for name in standard), *[""] * bool(standard)])
        + includes(*(f"halokern/{name}.h" for name in header.includes))
        + f"\nnamespace halokern {{\n\n{body}\n}}  // namespace halokern\n"
    )


def whole_api(names: Sequence[str]) -> str:
    head = "// The whole public API of halokern. docs/api.md is the guide.\n#pragma once\n\n"
    shared = "context", "error", "mask", "tensor", "version"
    return head + includes(*(f"halokern/{name}.h" for name in sorted((*names, *shared))))


def range_check(options: Options) -> str:
    if not options.range:
        return ""
    names = options.in_range()
    got = ', " and ", '.join(f"double{{{name}}}" for name in names)
    return f"""
inline void check_ranges(const Call& call, const {options.cpp}& options) {{
  const auto {", ".join(f"{name} = options.{name}" for name in names)};
  if ({options.range.condition}) return;
  call.fail(ErrorCode::InvalidArgument, "{options.range.message}, got ", {got});
}}
"""


def choices(option: Option) -> str:
    name, quoted = camel_case(option.name), ", ".join(f'"{each}"' for each in option.choices)
    return f"""
namespace choices {{
enum class {name} {{ {", ".join(map(camel_case, option.choices))} }};
inline constexpr std::array<std::string_view, {len(option.choices)}> k{name} = {{{quoted}}};
}}
"""


def definition(function: Function) -> str:
    check = (
        "check_ranges(call, options)" if function.options.range else "static_cast<void>(options)"
    )
    return f"""
{_signature(function, "", ") {").replace("void ", "void halokern::", 1)}  using namespace detail;
  Call call("{function.name}", context, {function.tensors[0].name}.device());
  {check};
  {function.body}
}}
"""


def row_in_list(activation: Activation) -> str:
    """See runtime/operators/activations/list.h."""
    name, struct, options = activation.name, activation.options.cpp, activation.options.flat()
    erased = f"Erased<{', '.join([struct, *(f'&{struct}::{each}' for each in options)])}>"
    own = [function.name for function in activation.all(Function)]
    forms = [
        f"{erased}::call<halokern::{name}{form}>" if name + form in own else "nullptr"
        for form in FORMS
    ]
    names = ", ".join(f'"{each}"' for each in options)
    fields = [f'"{name}"', str(len(options)), f"{{{names}}}", f"{erased}::defaults()", *forms]
    return f"Activation{{{', '.join(fields)}}},"
