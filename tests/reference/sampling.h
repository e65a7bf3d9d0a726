// grid_sample, warp_affine and their gradients in float64, tap by tap.
#pragma once

#include "halokern/sampling.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

struct Sampling {
  struct Gradients {
    std::vector<Expected> input, positions;
  };

  Dims output_shape() const;
  Dims positions_shape() const;
  std::vector<Expected> output() const;
  Gradients gradients(const Values& grad_output) const;

  DType type;
  Dims shape, size;  // of the input, and of the output's spatial axes
  GridSampleOptions options = {};
  bool is_affine = false;
  // Whether the compute type finds each position without rounding. If not, the bounds allow for a
  // few ulps of it, and for the jumps that lie within those.
  bool is_exact = false;
  Values input = {}, positions = {};
};

}  // namespace halokern::reference
