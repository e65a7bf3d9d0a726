#include "bench/kernels/operators.h"

#include "bench/kernels/activations.h"
#include "bench/kernels/logits.h"
#include "bench/kernels/norms.h"
#include "bench/kernels/pictures.h"
#include "bench/kernels/resizes.h"
#include "bench/kernels/sampling.h"
#include "halokern/halokern.h"
#include "runtime/operators/activations/list.h"
#include "tests/reference/losses.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using reference::Values;

void call_loss(bool logits, Direction direction, const BceWithLogitsOptions& o, Views v,
               const Context& context) {
  const BceOptions plain{o.reduction, o.weight};
  const TensorView &x = v[0], &t = v[1], &g = v[v.size() - 2], &out = v.back();
  if (direction == Direction::Forward) {
    logits ? binary_cross_entropy_with_logits(x, t, out, o, context)
           : binary_cross_entropy(x, t, out, plain, context);
  } else if (direction == Direction::Backward) {
    logits ? binary_cross_entropy_with_logits_backward(g, x, t, out, o, context)
           : binary_cross_entropy_backward(g, x, t, out, plain, context);
  } else {
    logits ? binary_cross_entropy_with_logits_target_backward(g, x, t, out, o, context)
           : binary_cross_entropy_target_backward(g, x, t, out, plain, context);
  }
}

// Operands: input, target, any weight, any pos_weight, any grad_output, and the result.
Recipe loss_recipe(const Case& c) {
  require_known_keys(c.args, {"reduction", "weight", "pos_weight", "target_dtype", "loss_dtype"});
  constexpr double kFactor = 0.75;
  const bool logits = c.op.ends_with("logits"), weighted = c.args.contains("weight"),
             positive = c.args.contains("pos_weight");
  if (positive && !logits) throw std::runtime_error("only the loss with logits takes 'pos_weight'");
  const Reduction reduction = reduction_of(c);
  const Direction direction = c.direction.value();
  const DType type = c.dtype.value();
  const DType target_type = parse_dtype(field<std::string>(c.args, "target_dtype", name_of(type)));
  const DType loss_type =
      parse_dtype(field<std::string>(c.args, "loss_dtype", name_of(target_type)));
  const Dims loss_shape = reduction == Reduction::None ? c.shape : Dims{};

  Recipe recipe;
  auto& operands = recipe.operands;
  operands = {input(c, type, c.shape, logits ? -6 : 0.01, logits ? 6 : 0.99),
              input(c, target_type, c.shape, 0, 1)};
  for (const char* factor : {"weight", "pos_weight"}) {
    if (c.args.contains(factor))
      operands.push_back(
          input(c, target_type, one_or_more<int64_t>(c.args, factor), kFactor, kFactor));
  }
  if (direction != Direction::Forward) operands.push_back(input(c, loss_type, loss_shape, 1, 2));
  operands.push_back(
      direction == Direction::Forward
          ? output(c, loss_type, loss_shape)
          : output(c, direction == Direction::Backward ? type : target_type, c.shape));
  recipe.call = [=](Views v, const Context& context) {
    BceWithLogitsOptions options{reduction};
    if (weighted) options.weight = v[2];
    if (positive) options.pos_weight = v[weighted ? 3 : 2];
    call_loss(logits, direction, options, v, context);
  };

  const int64_t count = support::element_count(c.shape);
  const double scale = reduction == Reduction::Mean ? 1 / static_cast<double>(count) : 1;
  auto at = [=](double x, double t, double g) {
    return (logits ? reference::bce_with_logits : reference::bce)(
        type, {x, t, weighted ? kFactor : 1, positive ? kFactor : 1, g * scale});
  };
  check_elements(recipe, [=](const Values& e, int64_t) {
    const reference::LossResult r = at(e[0], e[1], e[e.size() - 2]);
    return direction == Direction::Forward    ? r.loss
           : direction == Direction::Backward ? r.input_gradient
                                              : r.target_gradient;
  });
  if (direction == Direction::Forward && reduction != Reduction::None) {
    recipe.check = [=, result = operands.size() - 1](const Reader& read) {
      const Values xs = read(0, kMemoryOrder, std::min(count, kPeriod)),
                   ts = read(1, kMemoryOrder, std::min(count, kPeriod));
      reference::LossSum sum;
      for (int64_t i = 0; i < std::ssize(xs); ++i) {
        const int64_t repeats = (count - i + kPeriod - 1) / kPeriod;
        sum.add(at(xs[i], ts[i], 1).loss.value, static_cast<double>(repeats));
      }
      return reference::first_mismatch(loss_type, read(result, 0, 1),
                                       std::array{sum.total(type, scale)});
    };
  }
  return recipe;
}

}  // namespace

Reduction reduction_of(const Case& c) {
  const auto name = field<std::string>(c.args, "reduction", "mean");
  if (name != "none" && name != "sum" && name != "mean") {
    throw std::runtime_error("unknown reduction '" + name + "'; use none, sum or mean");
  }
  return name == "none" ? Reduction::None : name == "sum" ? Reduction::Sum : Reduction::Mean;
}

Recipe recipe_for(const Case& c) {
  std::map<std::string, Recipe (*)(const Case&)> recipes = {
      {"rrelu", rrelu_recipe},
      {"binary_cross_entropy", loss_recipe},
      {"binary_cross_entropy_with_logits", loss_recipe},
      {"interpolate", interpolate_recipe},
      {"onnx_resize", onnx_resize_recipe},
      {"interpolate_argmax", logits_recipe},
      {"interpolate_threshold", logits_recipe},
      {"cross_entropy", logits_recipe},
      {"interpolate_cross_entropy", logits_recipe},
      {"interpolate_binary_cross_entropy_with_logits", logits_recipe},
      {"interpolate_overlap", logits_recipe},
      {"prepare_pictures", pictures_recipe},
      {"prepare_patches", pictures_recipe},
      {"grid_sample", sampling_recipe},
      {"warp_affine", sampling_recipe},
      {"group_norm", norm_recipe},
      {"instance_norm", norm_recipe},
      {"batch_norm", norm_recipe},
  };
  for (const detail::Activation& f : detail::kActivations)
    recipes.emplace(f.name, activation_recipe);
  const auto found = recipes.find(c.op);
  if (found == recipes.end()) {
    std::string message = "unknown operator '" + c.op + "'; use one of";
    for (const auto& recipe : recipes) message += " " + recipe.first;
    throw std::runtime_error(message);
  }
  if (c.direction == Direction::TargetBackward && found->second != loss_recipe) {
    throw std::runtime_error(c.op + " has no target");
  }
  return found->second(c);
}

void check_arguments(const Case& c) {
  Case complete = c;
  complete.dtype = c.dtype.value_or(DType::F32);
  complete.direction = c.direction.value_or(Direction::Forward);
  recipe_for(complete);
}

}  // namespace halokern::bench
