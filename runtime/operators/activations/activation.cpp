#include "runtime/operators/activations/activation.h"

#include "runtime/core/checks.h"

namespace halokern::detail {
namespace {

void run(Call& call, const Formula& formula, const Ports& ports) {
  const ConstTensorView& first = *ports.begin()->view;
  if (Trace* trace = call.trace()) {
    trace->input(first);
    for (const Option& option : formula.options) trace->number(option.name, option.value);
    if (ports[1].is_mask()) trace->flag("mask", true);
  }
  run_map(call, formula.kernel, all_of(first.dtype()), ports, formula.options, formula.random);
}

void run_with_mask(Call& call, const Formula& formula, const Operand& source, const Operand& target,
                   const MaskView& mask, Port::Role role) {
  const Operand bits("mask", mask.storage());
  const Operand state = formula.random != nullptr
                            ? formula.random->state
                            : Operand("state", std::optional<ConstTensorView>());
  check_alike(call, source, {target, {"mask", mask.model()}});
  check_overlap(call, {source, target, state}, {bits}, /*in_place=*/false, !call.is_dry_run());
  call.begin({source, bits, state}, {target}, /*in_place=*/true);
  run(call, formula,
      {{Port::Input, role == Port::MaskInput ? Port::kGradOutput : Port::kInput, source.view},
       {role, nullptr, &mask.model(), mask.storage().data()},
       {Port::Output, Port::kOutput, target.view}});
}

}  // namespace

void activation(Call& call, const Formula& formula, const ConstTensorView& input,
                const TensorView& output) {
  const Operand x("input", input), y("output", output);
  check_alike(call, x, {y});
  call.begin({x}, {y}, /*in_place=*/true);
  run(call, formula, {{Port::Input, Port::kInput, &input}, {Port::Output, Port::kOutput, &output}});
}

void activation_with_mask(Call& call, const Formula& formula, const ConstTensorView& input,
                          const TensorView& output, const MaskView& mask) {
  run_with_mask(call, formula, {"input", input}, {"output", output}, mask, Port::MaskOutput);
}

void activation_backward(Call& call, const Formula& formula, const ConstTensorView& grad_output,
                         const ConstTensorView& saved, const TensorView& grad_input,
                         const char* saved_name) {
  const Operand g("grad_output", grad_output), x(saved_name, saved), dx("grad_input", grad_input);
  check_alike(call, x, {g, dx});
  call.begin({g, x}, {dx}, /*in_place=*/true);
  run(call, formula,
      {{Port::Input, Port::kInput, &saved},
       {Port::Input, Port::kGradOutput, &grad_output},
       {Port::Output, Port::kOutput, &grad_input}});
}

void activation_backward_from_result(Call& call, const Formula& formula,
                                     const ConstTensorView& grad_output,
                                     const ConstTensorView& result, const TensorView& grad_input) {
  for (const Option& option : formula.options) {
    if (option.value >= 0) continue;
    call.fail(ErrorCode::InvalidArgument, option.name,
              " must be at least 0 for the result to tell the input's sign, got ", option.value);
  }
  activation_backward(call, formula, grad_output, result, grad_input, "result");
}

void activation_backward_from_clamped_result(Call& call, Formula formula,
                                             const ConstTensorView& grad_output,
                                             const ConstTensorView& result,
                                             const TensorView& grad_input) {
  for (Option& bound : formula.options) bound.value = round_to(result.dtype(), bound.value);
  activation_backward(call, formula, grad_output, result, grad_input, "result");
}

void activation_backward_from_mask(Call& call, const Formula& formula,
                                   const ConstTensorView& grad_output, const MaskView& mask,
                                   const TensorView& grad_input) {
  run_with_mask(call, formula, {"grad_output", grad_output}, {"grad_input", grad_input}, mask,
                Port::MaskInput);
}

}  // namespace halokern::detail
