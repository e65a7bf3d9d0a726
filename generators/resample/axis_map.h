// Where each output of an axis lies in the input. Every convention is a choice of these numbers,
// which runtime/planning/resample/axis_map.h makes.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct AxisMap {
  Expr inputs, outputs;
  Expr step;              // inputs per output
  Expr phase;             // the point within an output that counts: 0.5 for its centre
  Expr origin;            // undefined if it is known to be 0
  Expr is_identity;       // then the axis is left as it is, whatever the filter
  Expr stretch = {};      // of an antialiasing filter
  Expr coefficient = {};  // of a filter that is a family of shapes
  struct {
    Expr factor, length, divisor, origin, shift, threshold, first;
  } rounding = {};

  // In pixels from the input's edge, less `shift`. It is computed in the type of `step`.
  Expr position(const Expr& o, float shift = 0) const {
    Expr scaled = step * (Halide::cast(step.type(), o) + phase);
    return origin.defined() ? scaled + (origin - shift) : shift == 0 ? scaled : scaled - shift;
  }

  // The pixel that holds the position. This is in float32 for every type, as in PyTorch.
  Expr nearest(const Expr& o) const {
    auto narrow = [](const Expr& e) { return e.defined() ? Halide::cast<float>(e) : e; };
    const AxisMap narrowed{inputs, outputs, narrow(step), narrow(phase), narrow(origin), {}};
    return min(Halide::cast<int>(narrowed.position(o)), inputs - 1);
  }

  // As Rounding::index in runtime/planning/resample/axis_map.h, to the bit.
  Expr rounded(const Expr& o) const {
    const auto& r = rounding;
    Expr source =
        (Halide::cast<double>(o) + phase) * r.factor * r.length / r.divisor + r.origin - r.shift;
    Expr below = floor(source);
    Expr index = Halide::cast<int>(below) + select(source - below >= r.threshold, 1, 0);
    return clamp(index - r.first, 0, inputs - 1);
  }
};

}  // namespace halokern::gen
