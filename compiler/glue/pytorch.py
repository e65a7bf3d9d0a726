"""The operators in torch.ops.halokern: their schemas, and their kernels in C++."""

import re
from collections.abc import Iterator, Sequence

from .description import *
from .text import includes, lines

_PARAMETERS = {
    "Tensor": "const Tensor&",
    "Tensor?": "Optional",
    "Tensor(a!)?": "Optional",
    "bool": "bool",
    "float": "double",
    "int": "int64_t",
    "SymInt": "int64_t",
    "float[]": "Reals",
    "int[]": "Integers",
    "SymInt[]": "Integers",
}


def _options_of(function: Function) -> dict[str, Option]:
    """The bindings check the range in their own way; see python/extension/range.h."""
    left_out = {"check_range", *function.torch.omits.split(), *function.torch.sets}
    taken = [item for item in function.options.flat().items() if item[1].name not in left_out]
    return dict(sorted(taken, key=lambda item: item[1].kind not in TENSORS))


def parameters_of(function: Function) -> dict[str, str]:
    """The types in its schema, by name. Tensors come first among the options, so that a gradient's
    are all at the start."""
    inputs = [each for each in function.inputs if each.name not in function.torch.sets]
    further = [each.split() for each in function.torch.takes.split(",") if each]
    return (
        {each.name: "Tensor?" if each.is_optional else "Tensor" for each in inputs}
        | {name: kind for kind, name in further}
        | {option.name: option.kind.schema for option in _options_of(function).values()}
    )


def _value(option: Option) -> str:
    name, kind = option.name, option.kind
    if kind.item:
        pairs = f'detail::c::intervals("{name}", {name}.size(), {name}.data())'
        return pairs if kind is INTERVALS else f"list_of<{kind.item}>({name})"
    if kind is STRING:
        return f"detail::choices::k{camel_case(name)}.at({name})"
    if kind is UPDATED_TENSOR:
        return f"mutable_view_of({name})"
    return f"view_of({name})" if kind is TENSOR else f"static_cast<{kind.cpp}>({name})"


def _call(function: Function) -> str:
    def argument(name: str, is_mask: bool, when: str) -> str:
        if is_mask:
            return f"as_mask({name}, {function.outputs[0].name})"
        return f"{when} ? std::optional({name}) : std::nullopt" if when else name

    arguments = [
        function.torch.sets.get(each.name)
        or argument(each.name, each.is_mask, getattr(each, "when", ""))
        for each in function.tensors
    ]
    is_checked = "check_range" in function.options.flat() and "_backward" not in function.name
    space = "checked" if is_checked else "halokern"
    return f"{space}::{function.name}({', '.join(arguments)}, options, context)"


def rule_of(output: Output) -> str:
    return f"only_if({output.when}, {output.rule})" if output.when else output.rule


def _operator(function: Function, in_place: bool, has_limits: bool) -> tuple[str, str]:
    """Its kernel, and its row in the list."""
    name, first = function.name + "_" * in_place, function.tensors[0].name
    parameters, outputs = parameters_of(function), function.outputs[in_place:]
    inputs = [each for each in function.inputs if each.name in parameters]
    given = {each.name: f"{each.name}_tensor" for each in inputs}

    steps = [f"const auto {key} = view_of({tensor})" for key, tensor in given.items()]
    if in_place:
        steps += [f"const TensorView {function.outputs[0].name} = {given[first]}.mutable_view()"]
    steps += [f"{function.options.cpp} options"]
    steps += [f"options.{path} = {_value(each)}" for path, each in _options_of(function).items()]
    steps += [
        f"options.{k} = {v}" for k, v in function.torch.sets.items() if k in function.options.flat()
    ]
    results = "".join(f"const TensorView& {output.name}, " for output in outputs)
    run = f"[&]({results}const Context& context) {{ {_call(function)}; }}"
    arguments = ", ".join([f"{first}.device()", run, *map(rule_of, outputs)])
    steps += [f"return produce<{str(has_limits).lower()}>({arguments})"]
    declared = (f"{_PARAMETERS[kind]} {given.get(key, key)}" for key, kind in parameters.items())
    kernel = f"auto {name}({', '.join(declared)}) {{\n{lines(f'  {step};' for step in steps)}}}\n"

    schema = ", ".join(f"{kind} {key}" for key, kind in parameters.items())
    schema = re.sub(r"\(a!\)\? (\w+)", r"(\1!)? \1", schema)  # so that no two are aliases
    schema = schema.replace("Tensor", "Tensor(a!)", 1) if in_place else schema
    returns = "Tensor" if len(outputs) == 1 else f"({', '.join(['Tensor'] * len(outputs))})"
    return kernel, f'      {{"{name}({schema}) -> {returns}", kEntries<ops::{name}>}},'


def _operators(families: Sequence[Family]) -> Iterator[tuple[str, str]]:
    for family in families:
        for function in (each for op in family.operators for each in op.all(Function)):
            if function.has_rules:
                yield _operator(function, False, family.has_limits)
            if function.torch.in_place:
                yield _operator(function, True, family.has_limits)


def _launched(families: Sequence[Family]) -> Iterator[str]:
    operators = {op.name: (op, family) for family in families for op in family.operators}
    for name, (operator, _) in operators.items():
        kernels = []
        for each, family in map(operators.__getitem__, (name, *operator.also_launches)):
            kernels += [*each.kernels, *(k for base in family.with_bases() for k in base.kernels)]
        addresses = dict.fromkeys(f"&detail::kernels::{kernel.name}" for kernel in kernels)
        yield f'      {{"{name}", {{{", ".join(addresses)}}}}},'


def source(families: Sequence[Family]) -> str:
    kernels, rows = zip(*_operators(families), strict=True)
    headers = [f"glue/{header.name}.h" for family in families for header in family.headers]
    headers += [f"kernels/{family.name}.h" for family in families if family.headers]
    headers += [f"python/extension/{name}.h" for name in ("operators", "range", "results")]
    return f"""{includes(*headers)}
namespace halokern::torch {{
namespace ops {{
namespace {{

{lines(kernels)}}}
}}

const std::vector<Operator>& operators() {{
  static const std::vector<Operator> all = {{
{lines(rows)}  }};
  return all;
}}

std::map<std::string_view, std::vector<const detail::Kernel*>> kernels_by_operator() {{
  return {{
{lines(_launched(families))}  }};
}}

}}
"""
