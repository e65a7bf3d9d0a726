#include "runtime/operators/activation.h"

#include "runtime/checks.h"
#include "runtime/pointwise/map.h"

namespace halokern::detail {
namespace {

void run(Call& call, const Kernel& kernel, const Ports& ports, Parameters parameters) {
  const ConstTensorView& first = *ports.begin()->view;
  if (Trace* trace = call.trace()) {
    trace->input(first);
    for (const Parameter& parameter : parameters) trace->number(parameter.name, parameter.value);
  }
  Scalars scalars;
  for (const Parameter& parameter : parameters) scalars.push_back(parameter.value);
  run_map(call, kernel, all_of(first.dtype()), ports, scalars);
}

}  // namespace

void activation(Call& call, const Kernel& kernel, const ConstTensorView& input,
                const TensorView& output, Parameters parameters) {
  const Operand x("input", input), y("output", output);
  check_alike(call, x, {y});
  call.begin({x}, {y}, /*in_place=*/true);
  run(call, kernel, {{Port::Input, &input}, {Port::Output, &output}}, parameters);
}

void activation_backward(Call& call, const Kernel& kernel, const ConstTensorView& grad_output,
                         const Operand& saved, const TensorView& grad_input,
                         Parameters parameters) {
  const Operand g("grad_output", grad_output), dx("grad_input", grad_input);
  check_alike(call, saved, {g, dx});
  call.begin({g, saved}, {dx}, /*in_place=*/true);
  run(call, kernel,
      {{Port::Input, saved.view}, {Port::Input, &grad_output}, {Port::Output, &grad_input}},
      parameters);
}

}  // namespace halokern::detail
