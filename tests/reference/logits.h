// The losses on enlarged logits, from those logits stored in full. Values are in row-major order.
#pragma once

#include "halokern/logits.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

struct EnlargedLogits {
  EnlargedLogits(DType type, Values values, const Dims& input_shape, const Dims& shape,
                 LogitsResize resize);

  std::vector<Expected> resized(const Values& values, bool backward) const;
  int64_t pixel_count() const { return shape[0] * area; }
  int64_t index(int64_t pixel, int64_t c) const {
    return (pixel / area * classes + c) * area + pixel % area;
  }
  double at(int64_t pixel, int64_t c) const { return z[index(pixel, c)]; }
  double largest(int64_t pixel) const;
  double log_sum(int64_t pixel) const;

  DType type;
  Dims input_shape, shape, pixel_shape;
  LogitsResize resize;
  int64_t classes, area = 1;
  Values z;
  double error = 0;  // the bound on that of any enlarged logit
};

// With the bounds of docs/logits.md. `g` is the gradient of the value.
struct LossAndGradient {
  std::vector<Expected> value, gradient;
};

// The weights are given for every class or element, and those in the options are not read.
LossAndGradient cross_entropy(const EnlargedLogits& in, const Values& labels, const Values& weights,
                              const InterpolateCrossEntropyOptions& options, const Values& g);
LossAndGradient binary_loss(const EnlargedLogits& in, const Values& targets, const Values& weights,
                            const Values& pos_weights,
                            const InterpolateBceWithLogitsOptions& options, const Values& g);
LossAndGradient softmax_overlap(const EnlargedLogits& in, const Values& labels, double ignore_index,
                                const Values& g);
LossAndGradient sigmoid_overlap(const EnlargedLogits& in, Values targets, double ignore_index,
                                const Values& g);

}  // namespace halokern::reference
