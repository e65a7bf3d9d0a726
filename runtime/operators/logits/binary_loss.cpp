// interpolate_binary_cross_entropy_with_logits and its gradient.
#include "runtime/operators/logits/checks.h"

namespace halokern {

using namespace detail;

namespace {

using LossOptions = InterpolateBceWithLogitsOptions;

// The operands that both directions have, checked.
struct BinaryLoss {
  // `value` is the loss or its gradient.
  BinaryLoss(Call& call, const ConstTensorView& input, const ConstTensorView& target,
             const Operand& value, const LossOptions& options)
      : input("input", input),
        target("target", target),
        weight("weight", options.weight),
        pos_weight("pos_weight", options.pos_weight),
        problem(checked_enlargement(call, this->input, this->target, options.resize)),
        type(compute_type(input.dtype())),
        scale(options.reduction == Reduction::Mean ? 1 / static_cast<double>(target.element_count())
                                                   : 1) {
    check_ranges(call, options);
    check_exactly(call, value, type, checked_loss_shape(call, options.reduction, target.shape()));
    for (const Operand& each : {this->target, weight, pos_weight})
      check_numbers(call, each, this->target);
    if (Trace* trace = call.trace()) trace->number("focal_gamma", options.focal_gamma);
  }

  Operand input, target, weight, pos_weight;
  LogitProblem problem;
  DType type;
  double scale;
};

// These two take no logarithm. One that float32 cannot tell from 0 has no effect either.
int usual_gamma(const LossOptions& options) {
  return static_cast<float>(options.focal_gamma) == 0 ? 0 : options.focal_gamma == 2 ? 2 : -1;
}

// With nothing to resize, the plain loss is several times as fast, if it takes these operands.
std::optional<BceWithLogitsOptions> as_plain(const BinaryLoss& of, const LossOptions& options) {
  const DType type = of.target->dtype();
  auto is_alike = [&](const Operand& factor) { return !factor || factor->dtype() == type; };
  if (!of.problem.is_at_full_size() || usual_gamma(options) != 0 ||
      (type != of.input->dtype() && type != of.type) || !is_alike(of.weight) ||
      !is_alike(of.pos_weight))
    return std::nullopt;
  return BceWithLogitsOptions{options.reduction, options.weight, options.pos_weight};
}

struct Factors {
  Factors(const ConstTensorView& target, const LossOptions& options)
      : truth(target, target),
        weight(options.weight, target),
        pos_weight(options.pos_weight, target) {}

  Numbers truth, weight, pos_weight;
};

void write_each(Call& call, const BinaryLoss& of, const LossOptions& options, const Operand& loss) {
  const auto& kernel = kernels::logits_binary_loss;
  Enlargement map(call, {kernel, all_of(of.input->dtype())}, of.problem,
                  {loss, of.weight, of.pos_weight});
  const Factors factors(*of.target.view, options);
  const LogitBuffer written(*loss.view);
  call.launch(kernel, map.variant, "any",
              {.logits = map.prepare(call.scratch(map.table_bytes()), 1),
               .items = map.items(of.problem.channels()),
               .truth = factors.truth.as<TruthGroup>(),
               .has_factors = options.weight || options.pos_weight,
               .weight = factors.weight.as<WeightGroup>(),
               .pos_weight = factors.pos_weight.as<PosWeightGroup>(),
               .focal_gamma = options.focal_gamma,
               .usual_gamma = usual_gamma(options),
               .target = &written});
}

// Gives the partial sums, as one list.
Lists start_sum(Call& call, const BinaryLoss& of, const LossOptions& options) {
  const auto& kernel = kernels::logits_binary_loss_sums;
  PlaneSums sums(call, {kernel, all_of(of.input->dtype())}, of.problem, 1,
                 {of.weight, of.pos_weight});
  const auto [tables, partials] = split_scratch(call, sums.table_bytes(), sums.partial_bytes());
  const Factors factors(*of.target.view, options);
  call.launch(kernel, sums.variant, "any",
              {.logits = sums.prepare(tables, partials),
               .items = sums.items(),
               .plane = sums.plane(),
               .truth = factors.truth.as<TruthGroup>(),
               .has_factors = options.weight || options.pos_weight,
               .weight = factors.weight.as<WeightGroup>(),
               .pos_weight = factors.pos_weight.as<PosWeightGroup>(),
               .focal_gamma = options.focal_gamma,
               .usual_gamma = usual_gamma(options),
               .target = sums.partials(0)});
  return {of.type, partials, sums.lists().count() * sums.lists().length};
}

}  // namespace

void interpolate_binary_cross_entropy_with_logits(const ConstTensorView& input,
                                                  const ConstTensorView& target,
                                                  const TensorView& loss,
                                                  const LossOptions& options,
                                                  const Context& context) {
  Call call("interpolate_binary_cross_entropy_with_logits", context, input.device());
  const Operand value("loss", loss);
  const BinaryLoss of(call, input, target, value, options);
  call.begin({of.input, of.target, of.weight, of.pos_weight}, {value}, /*in_place=*/false);
  if (const auto plain = as_plain(of, options))
    return binary_cross_entropy_with_logits(input, target, loss, *plain, context);
  if (shrinks_first(call, of.problem)) {
    return run_shrunk(call, of.problem, nullptr, [&](auto& x, auto&, auto& inner) {
      interpolate_binary_cross_entropy_with_logits(x, target, loss, without_its_resize(options),
                                                   inner);
    });
  }
  const bool is_empty = target.element_count() == 0;
  if (options.reduction != Reduction::None) {
    add_up(call, is_empty ? Lists{of.type, nullptr, 0} : start_sum(call, of, options), loss.data(),
           {of.scale});
  } else if (!is_empty) {
    write_each(call, of, options, value);
  }
}

void interpolate_binary_cross_entropy_with_logits_backward(
    const ConstTensorView& grad_output, const ConstTensorView& input, const ConstTensorView& target,
    const TensorView& grad_input, const LossOptions& options, const Context& context) {
  Call call("interpolate_binary_cross_entropy_with_logits_backward", context, input.device());
  const Operand value("grad_output", grad_output), result("grad_input", grad_input);
  const BinaryLoss of(call, input, target, value, options);
  check_gradient(call, of.input, result);
  call.begin({value, of.input, of.target, of.weight, of.pos_weight}, {result}, /*in_place=*/false);
  if (target.element_count() == 0) return;
  if (const auto plain = as_plain(of, options))
    return binary_cross_entropy_with_logits_backward(grad_output, input, target, grad_input, *plain,
                                                     context);
  if (shrinks_first(call, of.problem)) {
    return run_shrunk(call, of.problem, &grad_input, [&](auto& x, auto& dx, auto& inner) {
      interpolate_binary_cross_entropy_with_logits_backward(grad_output, x, target, dx,
                                                            without_its_resize(options), inner);
    });
  }

  const auto& kernel = kernels::logits_binary_loss_backward;
  LogitGradient gradient(call, {kernel, all_of(input.dtype())}, of.problem,
                         {value, of.weight, of.pos_weight, result});
  const Factors factors(target, options);
  const LogitBuffer grads(broadcast(grad_output, target.shape()));
  call.launch(kernel, gradient.variant, "any",
              {.logits = gradient.prepare(call.scratch(gradient.table_bytes())),
               .gradient = gradient.tiles(),
               .truth = factors.truth.as<TruthGroup>(),
               .has_factors = options.weight || options.pos_weight,
               .weight = factors.weight.as<WeightGroup>(),
               .pos_weight = factors.pos_weight.as<PosWeightGroup>(),
               .focal_gamma = options.focal_gamma,
               .usual_gamma = usual_gamma(options),
               .grad_output = &grads,
               .scale = of.scale,
               .target = gradient.prepare_target(grad_input)});
}

}  // namespace halokern
