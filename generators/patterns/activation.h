// Turns the formulas of an activation into its kernels, under the names that the manifest uses.
#pragma once

#include "generators/patterns/mask.h"
#include "generators/patterns/pointwise.h"

namespace halokern::gen {

using Value = const Expr&;

using Names = std::vector<std::string>;

// Declares the tensors, and then a scalar for each option in the manifest.
template <size_t Count>
std::array<Expr, Count> declare_operands(Map& map, const Names& inputs) {
  if (inputs.size() + map.spec.options.size() != Count)
    throw std::runtime_error(map.spec.kernel + ": the manifest must list the formula's options");
  std::array<Expr, Count> operands;
  for (size_t i = 0; i < Count; ++i) {
    operands[i] =
        i < inputs.size() ? map.input(inputs[i]) : map.scalar(map.spec.options[i - inputs.size()]);
  }
  return operands;
}

template <class... Parameters>
Generator pointwise(const Names& inputs, Expr (*formula)(Parameters...)) {
  return map_of([=](Map& map) {
    map.output(std::apply(formula, declare_operands<sizeof...(Parameters)>(map, inputs)));
  });
}

struct Activations {
  template <class... Options>
  void add(const std::string& name, Expr (*value)(Value, Options...),
           Expr (*gradient)(Value, Value, Options...), decltype(gradient) from_result = nullptr) {
    kernels[name] = pointwise({"input"}, value);
    kernels[name + "_backward"] = pointwise({"input", "grad_output"}, gradient);
    if (from_result != nullptr)
      kernels[name + "_backward_from_result"] = pointwise({"result", "grad_output"}, from_result);
  }

  // The gradient is g where `passes(x)`, and `elsewhere(g)` otherwise.
  template <class... Options>
  void add_two_sloped(const std::string& name, Expr (*value)(Value, Options...),
                      decltype(value) passes, decltype(value) elsewhere) {
    constexpr size_t kOperands = 1 + sizeof...(Options);
    kernels[name] = pointwise({"input"}, value);
    kernels[name + "_backward"] = map_of([=](Map& map) {
      auto gradient = [&](Value x, Value g, Options... options) {
        return select(passes(x, options...), g, elsewhere(g, options...));
      };
      map.output(
          std::apply(gradient, declare_operands<kOperands + 1>(map, {"input", "grad_output"})));
    });
    kernels[name + "_with_mask"] = masked_map_of([=](Map& map) {
      const auto operands = declare_operands<kOperands>(map, {"input"});
      map.output(std::apply(value, operands));
      return std::apply(passes, operands);
    });
    kernels[name + "_backward_from_mask"] = map_of([=](Map& map) {
      const auto operands = declare_operands<kOperands>(map, {"grad_output"});
      map.output(select(mask_bit(map), operands[0], std::apply(elsewhere, operands)));
    });
  }

  std::map<std::string, Generator> kernels;
};

}  // namespace halokern::gen
