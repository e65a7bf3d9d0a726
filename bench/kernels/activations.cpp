#include "bench/kernels/activations.h"

#include "runtime/operators/activations/list.h"
#include "tests/reference/activations.h"

namespace halokern::bench {
namespace {

using reference::Values;
using Function = decltype(Recipe::call);

// A trace quotes the numbers that JSON lacks.
double number(const Json& args, const char* key, double fallback) {
  const bool quoted =
      args.contains(key) && (args[key] == "inf" || args[key] == "-inf" || args[key] == "nan");
  return quoted ? std::stod(args[key].get<std::string>()) : field(args, key, fallback);
}

// Operands: x, then any g, then any mask or noise, and last the result.
Recipe recipe_of(const Case& c, const std::optional<Operand>& kept, const Function& forward,
                 const Function& backward, const Formula& formula) {
  const bool is_forward = c.direction == Direction::Forward;
  Recipe recipe;
  recipe.operands.assign(is_forward ? 1 : 2, input(c, c.dtype.value(), c.shape, -2, 2));
  if (kept) recipe.operands.push_back(*kept);
  recipe.operands.push_back(output(c, c.dtype.value(), c.shape));
  recipe.call = is_forward ? forward : backward;
  if (kept && !is_forward) {
    recipe.operands[0].passes = 0;
    recipe.prepare = [=](Views v) { forward(std::array{v[0], v[2], v[3]}, {}); };
  }
  check_elements(recipe, formula);
  return recipe;
}

Operand mask_for(const Case& c) {
  return {DType::U8, {static_cast<int64_t>(mask_bytes(c.shape))}, {1}};
}

MaskView mask_in(Views v) {
  const TensorView& bytes = v[v.size() - 2];
  return {bytes.data(), static_cast<size_t>(bytes.element_count()), v[0]};
}

Recipe recipe_of(const Case& c, const detail::Activation& f, const detail::OptionValues& o) {
  auto formula = [&expected = reference::activation_named(f.name), o, c](const Values& e, int64_t) {
    const reference::Point point(c.dtype.value(), e[0], e[1], o);
    return c.direction == Direction::Forward ? expected.value(point) : expected.gradient(point);
  };
  if (!field(c.args, "mask", false)) {
    return recipe_of(
        c, {}, [=](Views v, const Context& context) { f.forward(o, context, v[0], v[1]); },
        [=](Views v, const Context& context) { f.backward(o, context, v[1], v[0], v[2]); },
        formula);
  }
  if (f.with_mask == nullptr) throw std::runtime_error(c.op + " has no form with a mask");
  return recipe_of(
      c, mask_for(c),
      [=](Views v, const Context& context) { f.with_mask(o, context, v[0], v[2], mask_in(v)); },
      [=](Views v, const Context& context) {
        f.backward_from_mask(o, context, v[1], mask_in(v), v[3]);
      },
      formula);
}

}  // namespace

Recipe activation_recipe(const Case& c) {
  const detail::Activation& f = *detail::find_activation(c.op);
  std::vector<std::string_view> keys(f.option_names.begin(),
                                     f.option_names.begin() + f.option_count);
  detail::OptionValues options = f.defaults;
  for (int i = 0; i < f.option_count; ++i)
    options[i] = number(c.args, f.option_names[i], options[i]);
  keys.emplace_back("mask");
  require_known_keys(c.args, keys);
  return recipe_of(c, f, options);
}

Recipe rrelu_recipe(const Case& c) {
  require_known_keys(c.args, {"lower", "upper", "training", "negative_slope", "mask"});
  const DType type = c.dtype.value();
  RReluOptions o{.training = field(c.args, "training", false), .seed = 7};
  o.lower = number(c.args, "lower", o.lower);
  o.upper = number(c.args, "upper", o.upper);
  if (!o.training)
    return recipe_of(c, *detail::find_activation("leaky_relu"), {o.lower / 2 + o.upper / 2});

  auto formula = [=, scaled = c.direction == Direction::Forward ? 0 : 1](const Values& e,
                                                                         int64_t i) {
    return reference::exactly(type, e[scaled] * reference::rrelu_noise(type, e[0], i, o));
  };
  if (field(c.args, "mask", false)) {
    return recipe_of(
        c, mask_for(c),
        [=](Views v, const Context& context) {
          rrelu_with_mask(v[0], v[2], mask_in(v), o, context);
        },
        [=](Views v, const Context& context) {
          rrelu_backward_from_mask(v[1], mask_in(v), v[3], o, context);
        },
        formula);
  }
  return recipe_of(
      c, input(c, type, c.shape, 0, 0),
      [=](Views v, const Context& context) { rrelu(v[0], v[2], v[1], o, context); },
      [=](Views v, const Context& context) { rrelu_backward(v[1], v[0], v[2], v[3], o, context); },
      formula);
}

}  // namespace halokern::bench
