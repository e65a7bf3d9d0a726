"""The Python functions and modules that follow from a Signature."""

from collections.abc import Iterator

from .description import Signature, camel_case
from .text import lines

_FOR_ARRAYS = {
    "torch.dtype = torch.int64": "Any = None",
    "Tensor | None": "Array",
    **{f"{name}: Tensor": f"{name}: Array" for name in ("target", "grid", "theta")},
    "Tensor": "ArrayT",
}


def _names(parameters: list[str]) -> list[str]:
    return [each.partition(":")[0] for each in parameters if each != "*"]


def _packed(signature: Signature) -> str:
    names = _names(signature.parameters.split(", "))
    return f"arguments.{camel_case(signature.name)}({', '.join(names)})"


def named_tuple(signature: Signature) -> str:
    fields = [each.partition(" =")[0] for each in signature.parameters.split(", ") if each != "*"]
    fields[0] = f"{_names(fields)[0]}: Any"  # a tensor, or another library's array
    head = f"\nclass {camel_case(signature.name)}(NamedTuple):\n"
    return head + lines(f"    {field}" for field in fields)


def _cases(signature: Signature, parameters: str, result: str) -> Iterator[tuple[str, str]]:
    """What a type checker tells apart, each with its result."""
    flag = f"{signature.pair or signature.retypes}: bool = False"
    alone = parameters.replace(flag, flag.replace("bool", "Literal[False]"))
    if result == "ArrayT":
        yield alone.replace("ArrayT", "NDArray[Any]"), signature.of_numpy
        if signature.retypes:
            yield parameters.replace("ArrayT", "NDArray[Any]"), "NDArray[Any]"
    yield alone if signature.pair else parameters, result
    if signature.pair:
        first = "Any" if result == "ArrayT" else result
        pair = parameters.replace(flag, f"{signature.pair}: Literal[True]")
        yield pair, f"tuple[{first}, {result}]"
        yield parameters.replace(flag, f"{signature.pair}: bool"), "Any"


def _definition(signature: Signature, parameters: str, result: str, decorator: str = "") -> str:
    cases = [*_cases(signature, parameters, result)]
    overloads = [f"@overload\ndef {signature.name}({p}) -> {r}: ..." for p, r in cases]
    if len(cases) > 1:
        decorator, result = lines(overloads) + decorator, "Any"
    return f'''
{decorator}def {signature.name}({parameters}) -> {result}:
    """{signature.doc}"""
'''


def for_arrays(signature: Signature, header: str) -> str:
    parameters = f"{signature.parameters}, **how: Any"
    for old, new in _FOR_ARRAYS.items():
        parameters = parameters.replace(old, new)
    call = f"{header}.{signature.name}(Call(input, **how), {_packed(signature)})"
    return f"{_definition(signature, parameters, 'ArrayT')}    return {call}\n"


def for_functional(signature: Signature, header: str) -> str:
    name, parameters = signature.name, signature.parameters
    rule = f"unsupported={header}.unsupported" + ", types=REALS" * signature.takes_integers
    decorator = f'@served(whole_under_fx("{name}", _{name}), {rule})\n'
    return f"""
def _{name}({parameters}) -> Any:
    return portable_{header}.{name}({_packed(signature)})
{_definition(signature, parameters, "Tensor", decorator)}\
    return {header}.{name}({_packed(signature)})
"""


def for_nn(signature: Signature) -> str:
    """It is made with the options that hold for every call. Weights become its buffers."""
    parameters = signature.parameters.split(", ")
    tensors = [each for each in parameters if each.endswith(": Tensor")]
    per_call = *_names(tensors), signature.pair, "window"
    kept = [each for each in parameters if each.partition(":")[0] not in per_call]
    weights = _names([each for each in kept if ": Weights" in each])
    steps = [
        f'self.register_buffer("{name}", None if {name} is None else torch.as_tensor({name}))'
        if name in weights
        else f"self.{name} = {name}"
        for name in _names(kept)
    ]
    passed = [*_names(tensors), *(f"{name}=self.{name}" for name in _names(kept))]
    return f'''
class {signature.module}(nn.Module):
    """{signature.doc}"""

{lines(f"    {name}: Tensor | None" for name in weights)}
    def __init__(self, {", ".join(kept).removesuffix(", *")}) -> None:
        super().__init__()
{lines(f"        {step}" for step in steps)}
    def forward(self, {", ".join(tensors)}) -> Tensor:
        return functional.{signature.name}({", ".join(passed)})
'''
