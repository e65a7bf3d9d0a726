// The norms, from the definitions and in long double. docs/norms.md states the bounds on error.
#pragma once

#include "tests/reference/activations.h"

namespace halokern::reference {

// All values are as they are stored, in row-major order. An absent tensor has none.
struct Norm {
  struct Gradients {
    std::vector<Expected> input, weight, bias, residual;
  };

  // Each group's mean and biased variance, in turn.
  std::vector<Expected> statistics() const;
  std::vector<Expected> output(const Values& statistics) const;
  Gradients gradients(const Values& statistics, const Values& grad_output) const;

  DType type;  // of the output
  Dims shape;
  std::int64_t groups;
  bool spans_the_batch, is_frozen = false;
  double eps = 1e-5;
  std::string activation = "none";
  std::array<double, 4> options = {};
  Values input = {}, weight = {}, bias = {}, residual = {};
};

Values values_of(const std::vector<Expected>& expected);

}  // namespace halokern::reference
