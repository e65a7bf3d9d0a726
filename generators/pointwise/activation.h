// Turns the formulas of an activation into its kernels and its description.
#pragma once

#include "generators/pointwise/mask.h"
#include "schedules/pointwise/schedules.h"

namespace halokern::gen {

using Value = const Expr&;

using Names = std::vector<std::string>;

// Declares the tensors, and then a scalar for each option.
template <size_t Count>
std::array<Expr, Count> declare_operands(Map& map, const Names& inputs, const Names& options) {
  if (inputs.size() + options.size() != Count)
    throw std::runtime_error(map.spec.kernel + ": each option of the formula needs one name");
  std::array<Expr, Count> operands;
  for (size_t i = 0; i < Count; ++i)
    operands[i] = i < inputs.size() ? map.input(inputs[i]) : map.scalar(options[i - inputs.size()]);
  return operands;
}

template <class... Parameters>
Generator pointwise(const Names& inputs, const Names& options, Expr (*formula)(Parameters...)) {
  return map_of([=](Map& map) {
    map.output(std::apply(formula, declare_operands<sizeof...(Parameters)>(map, inputs, options)));
  });
}

class Activations : public Family {
 public:
  template <class... Options>
  void add(const std::string& name, const Names& options, Expr (*value)(Value, Options...),
           Expr (*gradient)(Value, Value, Options...), decltype(gradient) from_result = nullptr) {
    activations.push_back({name, options, {}});
    define("", pointwise({"input"}, options, value));
    define("_backward", pointwise({"input", "grad_output"}, options, gradient));
    if (from_result != nullptr)
      define("_backward_from_result", pointwise({"result", "grad_output"}, options, from_result));
  }

  // The gradient is g where `passes(x)`, and `elsewhere(g)` otherwise.
  template <class... Options>
  void add_two_sloped(const std::string& name, const Names& names, Expr (*value)(Value, Options...),
                      decltype(value) passes, decltype(value) elsewhere) {
    constexpr size_t kOperands = 1 + sizeof...(Options);
    const auto backward = [=](Map& map) {
      auto gradient = [&](Value x, Value g, Options... options) {
        return select(passes(x, options...), g, elsewhere(g, options...));
      };
      const auto operands = declare_operands<kOperands + 1>(map, {"input", "grad_output"}, names);
      map.output(std::apply(gradient, operands));
    };
    const auto with_mask = [=](Map& map) {
      const auto operands = declare_operands<kOperands>(map, {"input"}, names);
      map.output(std::apply(value, operands));
      return std::apply(passes, operands);
    };
    const auto from_mask = [=](Map& map) {
      const auto operands = declare_operands<kOperands>(map, {"grad_output"}, names);
      map.output(select(mask_bit(map), operands[0], std::apply(elsewhere, operands)));
    };
    activations.push_back({name, names, {}});
    define("", pointwise({"input"}, names, value));
    define("_backward", map_of(backward));
    define("_with_mask", masked_map_of(with_mask));
    define("_backward_from_mask", map_of(from_mask));
    // With two slopes, the result tells what the input would.
    activations.back().kernels["_backward_from_result"] = name + "_backward";
  }

 private:
  // Gives the latest activation a kernel.
  void define(const std::string& suffix, Generator generator) {
    Activation& activation = activations.back();
    kernels[activation.kernels[suffix] = activation.name + suffix] = std::move(generator);
  }
};

}  // namespace halokern::gen
