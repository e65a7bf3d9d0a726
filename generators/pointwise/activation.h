// Makes maps of an activation's formulas. `options` names their last parameters.
#pragma once

#include "generators/pointwise/mask.h"

namespace halokern::gen {

using Value = const Expr&;
using Names = std::vector<std::string>;

// Declares the tensors, and then a scalar for each option.
template <size_t Count>
std::array<Expr, Count> declare_operands(Map& map, const Names& inputs, const Names& options) {
  if (inputs.size() + options.size() != Count)
    throw std::runtime_error(map.spec.kernel + ": the formula must take each option, in order");
  std::array<Expr, Count> operands;
  for (size_t i = 0; i < Count; ++i)
    operands[i] = i < inputs.size() ? map.input(inputs[i]) : map.scalar(options[i - inputs.size()]);
  return operands;
}

template <class... Parameters>
Formula elementwise(const Names& inputs, const Names& options, Expr (*formula)(Parameters...)) {
  return [=](Map& map) {
    map.output(std::apply(formula, declare_operands<sizeof...(Parameters)>(map, inputs, options)));
  };
}

// A formula that must know its types declares its own operands.
inline Formula elementwise(const Names& /*inputs*/, const Names& /*options*/,
                           void (*formula)(Map&)) {
  return formula;
}

// The gradient is g where `passes(x)`, and `elsewhere(g)` otherwise.
template <class... Options>
struct TwoSloped {
  static constexpr size_t kOperands = 1 + sizeof...(Options);
  using Part = Expr (*)(Value, Options...);

  TwoSloped(Names options, Part value, Part passes, Part elsewhere)
      : options(std::move(options)), value(value), passes(passes), elsewhere(elsewhere) {}

  void backward(Map& map) const {
    auto gradient = [&](Value x, Value g, Options... rest) {
      return select(passes(x, rest...), g, elsewhere(g, rest...));
    };
    const auto operands = declare_operands<kOperands + 1>(map, {"input", "grad_output"}, options);
    map.output(std::apply(gradient, operands));
  }
  Expr with_mask(Map& map) const {
    const auto operands = declare_operands<kOperands>(map, {"input"}, options);
    map.output(std::apply(value, operands));
    return std::apply(passes, operands);
  }
  void backward_from_mask(Map& map) const {
    const auto operands = declare_operands<kOperands>(map, {"grad_output"}, options);
    map.output(select(mask_bit(map), operands[0], std::apply(elsewhere, operands)));
  }

  Names options;
  Part value, passes, elsewhere;
};

}  // namespace halokern::gen
