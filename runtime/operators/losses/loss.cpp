#include "runtime/operators/losses/loss.h"

#include "runtime/core/arena.h"
#include "runtime/core/checks.h"
#include "runtime/planning/losses/sum.h"
#include "runtime/planning/pointwise/map.h"

namespace halokern::detail {
namespace {

Operand pos_weight_of(const Loss& loss) {
  return loss.pos_weight.value_or(Operand("pos_weight", std::optional<ConstTensorView>()));
}

// `value` is the loss or its gradient.
Types check(const Call& call, const Loss& loss, const Operand& value) {
  check_reduction(call, loss.reduction);
  check_float(call, loss.input);
  check_same_shape(call, loss.target, loss.input);
  if (loss.reduction == Reduction::None) {
    check_same_shape(call, value, loss.input);
  } else if (value->rank() != 0) {
    call.fail(ErrorCode::ShapeMismatch, value.name, " is reduced, so it must have rank 0, got ",
              value->shape());
  }

  auto is_widened = [&](const Operand& operand) {
    return is_16_bit_float(loss.input->dtype()) && operand->dtype() == DType::F32;
  };
  if (!is_widened(loss.target)) check_same_type(call, loss.target, loss.input);
  if (!is_widened(value)) check_same_type(call, value, loss.target);
  for (const Operand& factor : {loss.weight, pos_weight_of(loss)}) {
    check_same_type(call, factor, loss.target);
    check_broadcasts(call, factor, loss.input);
  }
  return {loss.input->dtype(), loss.target->dtype(), value->dtype()};
}

void describe(Call& call, const Loss& loss, const Types& types) {
  Trace* trace = call.trace();
  if (trace == nullptr) return;
  trace->input(*loss.input.view).word("reduction", name_of_reduction(loss.reduction));
  if (types[1] != types[0]) trace->word("target_dtype", name_of(types[1]));
  if (types[2] != types[1]) trace->word("loss_dtype", name_of(types[2]));
  for (const Operand& factor : {loss.weight, pos_weight_of(loss)}) {
    if (factor) trace->json(factor.name, concat(factor->shape()));
  }
}

Ports ports_of(const Loss& loss) {
  Ports ports = {{Port::Input, Port::kInput, loss.input.view},
                 {Port::Input, Port::kTarget, loss.target.view},
                 {Port::OptionalFactor, Port::kWeight, loss.weight.view}};
  if (loss.pos_weight)
    ports.push_back({Port::OptionalFactor, Port::kPosWeight, loss.pos_weight->view});
  return ports;
}

// For the mean of nothing, this is infinite, and the result NaN.
double scale_of(const Loss& loss) {
  return loss.reduction == Reduction::Mean ? 1 / static_cast<double>(loss.input->element_count())
                                           : 1;
}

// Takes the call's scratch memory, with room for `sum`, and checks the range if that was asked for.
std::byte* prepare(Call& call, const Loss& loss, const SumPlan* sum) {
  constexpr size_t kCountBytes = 16;
  size_t bytes = 0;
  auto make_room = [&](const SumPlan& plan, size_t more) {
    bytes = std::max(bytes, plan.scratch_bytes() + more);
    if (call.is_dry_run()) call.might_need(plan.most_scratch_bytes() + more);
  };
  if (sum != nullptr) make_room(*sum, 0);
  if (loss.range_check == nullptr || loss.input->element_count() == 0) return call.scratch(bytes);

  const DType type = compute_type(loss.input->dtype());
  const SumPlan count(call, *loss.range_check, loss.input->dtype(), loss.target->dtype(),
                      {{Port::Input, Port::kInput, loss.input.view},
                       {Port::Input, Port::kTarget, loss.target.view}},
                      type);
  make_room(count, kCountBytes);
  Arena arena(call.scratch(bytes));
  std::byte* scratch = arena.take(kCountBytes);
  count.run(1, scratch, arena.rest());

  std::uint64_t bits = 0;  // of a count that is +0 in either type if all is well
  if (!call.is_dry_run()) call.read_back(&bits, scratch, size_of(type));
  if (bits != 0)
    call.fail(ErrorCode::OutOfRange, "every element of input and target must be between 0 and 1");
  return scratch;
}

}  // namespace

void loss_forward(Call& call, const PointwiseKernel& unreduced, const PointwiseKernel& summed,
                  const Loss& loss, const TensorView& result) {
  const Operand value("loss", result);
  const Types types = check(call, loss, value);
  const bool reduces = loss.reduction != Reduction::None;
  call.begin({loss.input, loss.target, loss.weight, pos_weight_of(loss)}, {value},
             /*in_place=*/!reduces);
  describe(call, loss, types);

  Ports ports = ports_of(loss);
  if (reduces) {
    const SumPlan sum(call, summed, types[0], types[1], ports, types[2]);
    return sum.run(scale_of(loss), result.data(), prepare(call, loss, &sum));
  }
  prepare(call, loss, nullptr);
  ports.push_back({Port::Output, Port::kOutput, &result});
  run_map(call, unreduced, types, ports, {});
}

void loss_backward(Call& call, const PointwiseKernel& kernel, const Loss& loss,
                   const ConstTensorView& grad_output, const Operand& gradient, const Operand& of) {
  const Operand g("grad_output", grad_output);
  const Types types = check(call, loss, g);
  check_alike(call, of, {gradient});
  call.begin({g, loss.input, loss.target, loss.weight, pos_weight_of(loss)}, {gradient},
             /*in_place=*/true);
  describe(call, loss, types);

  prepare(call, loss, nullptr);
  Ports ports = ports_of(loss);
  ports.push_back({Port::BroadcastInput, Port::kGradOutput, &grad_output});
  ports.push_back({Port::Output, Port::kOutput, gradient.view});
  run_map(call, kernel, types, ports, {{"scale", scale_of(loss)}});
}

}  // namespace halokern::detail
