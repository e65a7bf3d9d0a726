// A resize as a list of (output, input, weight) for each axis, applied in extended precision.
#pragma once

#include "tests/reference/numbers.h"

namespace halokern::reference {

struct Tap {
  std::int64_t output, input;
  double weight;
};

struct Separable {
  // Values are in row-major order. The backward takes values of `output_shape`.
  std::vector<Expected> apply(DType type, const Values& values, bool backward) const;

  Dims input_shape, output_shape;
  std::vector<std::pair<int, std::vector<Tap>>> axes = {};  // the others are left as they are
  // How much dividing weights by a small sum has magnified their errors.
  double magnification = 1;
  bool picks = true;  // every weight is exactly 1
};

double keys(double d, double a);

}  // namespace halokern::reference
