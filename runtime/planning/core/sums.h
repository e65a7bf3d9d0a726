// Adds up lists in a fixed order, in float64.
#pragma once

#include "runtime/core/call.h"

namespace halokern::detail {

// For each of `images`, `classes` and `kinds` there is a list. They follow each other in memory.
struct Lists {
  DType type;
  const void* data;
  int64_t length;
  int64_t kinds = 1, classes = 1, images = 1;

  int64_t count() const { return kinds * classes * images; }
};

// Each sum is multiplied by `scale`, and divided by what `divisor` points to.
struct Scaling {
  double scale = 1;
  const void* divisor = nullptr;
};

// Overwrites the lists. `strides` are those of the sums, for images, classes and kinds.
void add_up(Call& call, const Lists& lists, void* sums, const Scaling& scaling = {},
            const Dims& strides = {0, 0, 0});
// Of a list of terms, and one of their weights.
void add_up_mean(Call& call, const Lists& both, void* mean, void* total_weight);
// Adds up one list in a single pass, and leaves it as it is.
void add_up_serially(Call& call, const ConstTensorView& list, void* sum);

}  // namespace halokern::detail
