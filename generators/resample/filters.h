// The interpolation modes. Along one axis, each says which inputs an output reads, and how much.
#pragma once

#include "generators/spec.h"

namespace halokern::gen {

struct Axis {
  Expr inputs, outputs;
  Expr step;    // float64: inputs per output
  Expr radius;  // float64: of an antialiasing filter, before it is stretched
  Expr align_corners;
};

// Output `o` reads the inputs in [begin, end). Both ends never decrease with `o`.
struct Window {
  Expr begin, end;
  std::function<Expr(const Expr& input)> weight;  // float64
};

struct Filter {
  std::function<Window(const Axis& axis, const Expr& o)> window;
  bool normalised = false;  // the weights are divided by their sum
};

const Filter& filter_named(const std::string& name);

// All in float32, as in PyTorch. `offset` is 0 for nearest, and 0.5 for nearest-exact.
Expr nearest_index(const Expr& o, const Expr& offset, const Expr& step, const Expr& inputs);

}  // namespace halokern::gen
