"""Describes an activation in full, from its name and its options."""

from .description import *

FORWARD = Input("input"), Output("output", "like(input)")
BACKWARD = Input("grad_output"), Input("input"), Output("grad_input", "like(input)")
FROM_RESULT = Input("grad_output"), Input("result"), Output("grad_input", "like(result)")
WITH_MASK = *FORWARD, Output("mask", "mask_of(input)", is_mask=True)
FROM_MASK = (
    Input("grad_output"),
    Input("mask", is_mask=True),
    Output("grad_input", "strided(grad_output, strides)"),
)
STRIDES = "SymInt[] strides"  # of the forward's output

# By suffix, in the order of detail::Activation.
FORMS = {
    "": (FORWARD, Torch(in_place=True)),
    "_backward": (BACKWARD, Torch()),
    "_backward_from_result": (FROM_RESULT, Torch()),
    "_with_mask": (WITH_MASK, Torch(in_place=True)),
    "_backward_from_mask": (FROM_MASK, Torch(takes=STRIDES)),
}


class Activation(Operator):
    """Its formulas are NAME and NAME_gradient in generators/activations/formulas.h.

    `options` has their defaults. `module` names its namesake in torch.nn. Its Python function takes
    `inplace` if that is set, and NAME_ exists with `underscore`. `from_result` needs the formula
    NAME_gradient_from_result. With `two_slopes` it has a mask, and NAME_passes and NAME_elsewhere
    stand for its gradient.
    """

    def __init__(
        self,
        name: str,
        doc: str,
        options: dict[str, float] | None = None,
        *,
        module: str = "",
        inplace: bool = False,
        underscore: bool = False,
        from_result: bool = False,
        two_slopes: bool = False,
        range: Range | None = None,
        clamps: bool = False,  # to its options
        has_own_python: bool = False,
    ) -> None:
        self.name, self.doc, self.inplace, self.underscore = name, doc, inplace, underscore
        self.clamps, self.has_own_python = clamps, has_own_python
        fields = [Option(key, REAL, float(value)) for key, value in (options or {}).items()]
        self.options = Options(name, fields, doc=doc, range=range)

        kernels = self._two_sloped_kernels() if two_slopes else self._kernels(from_result)
        functions = [self._function(form, kernels[form]) for form in FORMS if form in kernels]
        attributes = [*self.options.flat(), *["inplace"] * inplace]
        arguments = ", ".join(["input", *(f"self.{each}" for each in attributes)])
        super().__init__(
            name,
            [self.options, *functions],
            kernels=[kernel for form, kernel in kernels.items() if kernel.name == name + form],
            modules=[Module(module, arguments)] if module else [],
            is_in_arrays=not has_own_python,
        )

    def _names(self) -> str:
        return "{" + ", ".join(f'"{name}"' for name in self.options.flat()) + "}"

    def _elementwise(self, form: str, formula: str, inputs: str) -> Kernel:
        generator = f"elementwise({{{inputs}}}, {self._names()}, formulas::{self.name}{formula})"
        return Kernel(self.name + form, "activation", f"map_of({generator})")

    def _kernels(self, from_result: bool) -> dict[str, Kernel]:
        forms = [("", "", '"input"'), ("_backward", "_gradient", '"input", "grad_output"')]
        if from_result:
            forms += [("_backward_from_result", "_gradient_from_result", '"result", "grad_output"')]
        return {form: self._elementwise(form, *rest) for form, *rest in forms}

    def _two_sloped_kernels(self) -> dict[str, Kernel]:
        parts = ", ".join(f"formulas::{self.name}{part}" for part in ("", "_passes", "_elsewhere"))
        kernels = {"": self._elementwise("", "", '"input"')}
        for form, build, pattern in (
            ("_backward", "activation", "map_of"),
            ("_with_mask", "masked", "masked_map_of"),
            ("_backward_from_mask", "unmasking", "map_of"),
        ):
            formula = f"TwoSloped(Names{self._names()}, {parts}).{form[1:]}(map)"
            generator = f"{pattern}([](Map& map) {{ return {formula}; }})"
            kernels[form] = Kernel(self.name + form, build, generator)
        # The result tells what the input would.
        return kernels | {"_backward_from_result": kernels["_backward"]}

    def _function(self, form: str, kernel: Kernel) -> Function:
        tensors, torch = FORMS[form]
        values = ", ".join(f'{{"{name}", options.{name}}}' for name in self.options.flat())
        shared = form.replace("result", "clamped_result") if self.clamps else form
        names = ", ".join(tensor.name for tensor in tensors)
        body = f"activation{shared}(call, {{kernels::{kernel.name}, {{{values}}}}}, {names});"
        return Function(self.name + form, tensors, self.options, torch=torch, body=body)
