"""The C header, and the functions that turn its arguments into those of C++."""

from collections.abc import Sequence

from .cpp import literal, paragraphs
from .description import *
from .text import WIDTH, comment, listing

_INTRODUCTION = """
The C API, in C99. Each function is its namesake in <halokern/halokern.h>, on the same kernels;
docs/c-api.md is the guide.

An operator takes its inputs, its outputs, its options and how to execute. Null means the defaults
for the last two. It returns HALOKERN_OK, or else says why not before it writes anything, and never
keeps a pointer to a struct.

A struct that starts with `struct_size` may gain fields in later releases. Start from its DEFAULTS
macro: the size tells the library which fields your program knows. Options that are only declared
have no fields yet, and take null. A list has its length beside it, and a window holds a start and
a stop for each axis in turn. A null string is the default one.
"""


def members_of(option: Option) -> list[tuple[str, str, str]]:
    """The type, the name and the default of each."""
    name, kind = option.name, option.kind
    if kind.item:
        return [(f"const {kind.c}*", name, "NULL"), ("size_t", f"{name}_count", "0")]
    if isinstance(option.type, Enum):
        return [(kind.c, name, option.type.in_c(option.default))]
    if kind in (*TENSORS, STRING):
        return [(kind.c, name, "NULL")]
    return [(kind.c, name, str(int(option.default)) if kind is FLAG else literal(option))]


def _struct(options: Options) -> str:
    if not options.fields:
        return f"typedef struct {options.c} {options.c};\n"
    body, defaults, ends_on_a_word = "", [f"sizeof({options.c})"], True
    for option in options.flat().values():
        body += comment(option.doc, "  ", in_c=True)
        for kind, name, default in members_of(option):
            body += f"  {kind} {name};\n"
            defaults.append(default)
            ends_on_a_word = kind not in ("int32_t", "float") or not ends_on_a_word
    if not ends_on_a_word:  # a later field must not lie in an older struct's padding
        body += "  int32_t reserved;\n"
        defaults.append("0")
    macro, values = f"#define {options.c_defaults} ", listing("  {", defaults, "}", WIDTH - 2)
    macro += (
        values.lstrip()
        if len(macro + values) <= WIDTH
        else "\\\n" + values[:-1].replace("\n", " \\\n") + "\n"
    )
    return f"typedef struct {options.c} {{\n  size_t struct_size;\n{body}}} {options.c};\n{macro}"


def _tensor(tensor: Input | Output) -> tuple[str, str]:
    reader = "mask_view" if tensor.is_mask else "optional_view" if tensor.is_optional else "view"
    kind = "mask" if tensor.is_mask else "tensor"
    return f"const halokern_{kind}* {tensor.name}", f'{reader}("{tensor.name}", {tensor.name})'


def _signature_and_call(function: Function | ShapeFunction) -> tuple[str, str]:
    options = function.options
    tail = [(f"const {options.c}* options", "options_of(options)")] if options else []
    if isinstance(function, Function):
        pairs = [*map(_tensor, function.tensors), *tail]
        pairs += [("const halokern_execution* execution", "Execution(execution)")]
    else:
        size = "int32_t size_count, const int64_t* size", 'dims("size", size_count, size)'
        pairs = [(f"const int64_t* {x}", f'dims("{x}", rank, {x})') for x in function.shapes]
        pairs += [size] * function.takes_size + tail
    parameters = [parameter for parameter, _ in pairs]
    call = f"halokern::{function.name}({', '.join(argument for _, argument in pairs)})"
    if isinstance(function, ShapeFunction):
        parameters = ["int32_t rank", *parameters, f"int64_t* {function.result}"]
        call = f'copy_out("{function.result}", {call}, {function.result})'
    return listing(f"halokern_status halokern_{function.name}(", parameters, ");"), call


def _declaration(each: Declaration) -> str:
    match each:
        case Text():
            return each.c.lstrip("\n")
        case Enum():
            values = (f"{each.in_c(value)} = {i}" for i, value in enumerate(each.values))
            code = "enum {\n  " + ",\n  ".join(values) + "\n};\n"
        case Options():
            code = _struct(each)
        case Function():
            optional = "".join(f" `{t.name}` may be null." for t in each.tensors if t.is_optional)
            return comment(each.doc + optional, in_c=True) + _signature_and_call(each)[0]
        case ShapeFunction():
            code = _signature_and_call(each)[0]
        case _:
            return ""
    return comment(each.doc, in_c=True) + code


def public_header(headers: Sequence[Header]) -> str:
    sections = "\n".join(
        f"/* ---- <halokern/{header.name}.h> ---- */\n\n{comment(header.doc, in_c=True)}\n"
        + paragraphs(header, [[*map(_declaration, op.declarations)] for op in header.operators])
        for header in headers
    )
    return f"""{comment(_INTRODUCTION, in_c=True)}#ifndef HALOKERN_HALOKERN_C_H
#define HALOKERN_HALOKERN_C_H

#include "halokern/halokern_c_core.h"

#ifdef __cplusplus
extern "C" {{
#endif

{sections}
#ifdef __cplusplus
}}
#endif

#endif
"""


def _value(path: str, option: Option) -> str:
    name, kind, given = option.name, option.kind, f"given.{option.name}"
    if kind.item:
        reader = "intervals" if kind is INTERVALS else f"list<{kind.item}>"
        most = f", {option.most_items}" if option.most_items else ""
        return f'{reader}("{name}", {given}_count, {given}{most})'
    if kind is STRING:
        return f"{given} != nullptr ? {given} : result.{path}"
    if kind in TENSORS:
        return f'optional_view("{name}", {given})'
    return f"static_cast<{kind.cpp}>({given})"


def reader_of(options: Options) -> str:
    reading = f"const auto given = read(options, {options.c_defaults})"
    steps = [reading if options.fields else "read_nothing(options)"]
    steps += [
        f"result.{path} = {_value(path, each)}"
        for path, each in options.flat().items()
        if each.is_in_cpp
    ]
    body = "".join(f"  {step};\n" for step in steps)
    return f"""
namespace c {{
inline {options.cpp} options_of(const {options.c}* options) {{
  {options.cpp} result;
{body}  return result;
}}
}}
"""


def definition(function: Function | ShapeFunction) -> str:
    signature, call = _signature_and_call(function)
    return f"""
{signature.rstrip()[:-1]} {{
  using namespace halokern::detail::c;
  return guarded("{function.name}", [&] {{ {call}; }});
}}
"""
