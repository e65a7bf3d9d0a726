// The activations. The comparisons are as written: min and max would change NaN and -0.
#include "generators/numerics/math.h"
#include "generators/patterns/pointwise.h"

namespace halokern::gen {
namespace {

using Value = const Expr&;

Expr leaky_relu(Value x, Value slope) { return select(x > 0, x, slope * x); }
Expr leaky_relu_gradient(Value x, Value g, Value slope) { return select(x > 0, g, slope * g); }

Expr hardtanh(Value x, Value low, Value high) { return select(x<low, low, x> high, high, x); }
Expr hardtanh_gradient(Value x, Value g, Value low, Value high) {
  return select(x <= low || x >= high, 0, g);
}

void rrelu_training(Map& map) {
  Expr x = map.input("input");
  Expr lower = map.scalar("lower");
  Expr upper = map.scalar("upper");
  const Element& type = map.spec.type(0);
  // The result uses the slope as it is stored, so that the gradient matches it.
  Expr slope = type.widen(type.round(lower + map.uniform() * (upper - lower)));
  Expr noise = select(x <= 0, slope, 1);
  map.output(x * noise);
  map.output(noise);
}

void rrelu_evaluation(Map& map) {
  Expr x = map.input("input");
  Expr slope = map.scalar("slope");
  map.output(leaky_relu(x, slope));
  map.output(select(x > 0, 1, slope));
}

Expr rrelu_gradient(Value noise, Value g) { return g * noise; }

// A formula whose first `inputs` parameters are tensors, and the rest scalars.
template <class... Parameters>
Generator pointwise(size_t inputs, Expr (*formula)(Parameters...)) {
  return map_of([=](Map& map) {
    std::array<Expr, sizeof...(Parameters)> operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      const std::string number = std::to_string(i);
      operands[i] = i < inputs ? map.input("input" + number) : map.scalar("scalar" + number);
    }
    map.output(std::apply(formula, operands));
  });
}

}  // namespace

std::map<std::string, Generator> generators() {
  return {
      {"leaky_relu", pointwise(1, leaky_relu)},
      {"leaky_relu_backward", pointwise(2, leaky_relu_gradient)},
      {"hardtanh", pointwise(1, hardtanh)},
      {"hardtanh_backward", pointwise(2, hardtanh_gradient)},
      {"rrelu_training", map_of(rrelu_training)},
      {"rrelu_evaluation", map_of(rrelu_evaluation)},
      {"rrelu_backward", pointwise(2, rrelu_gradient)},
  };
}

}  // namespace halokern::gen
