// Both losses, one element at a time, in extended precision.
#pragma once

#include "tests/reference/numbers.h"

namespace halokern::reference {

struct LossElement {
  double x, t;
  double weight = 1, pos_weight = 1;
  double g = 1;  // with the mean's 1/n
};

struct LossResult {
  Expected loss, input_gradient, target_gradient;
};

LossResult bce(DType type, const LossElement& element);
LossResult bce_with_logits(DType type, const LossElement& element);

class LossSum {
 public:
  void add(double term, double times = 1);
  Expected total(DType type, double scale) const;

 private:
  long double sum_ = 0, error_ = 0, magnitude_ = 0;
};

}  // namespace halokern::reference
