// Fills what a resampling leaves of its target.
#pragma once

#include "runtime/planning/core/fill.h"

namespace halokern::detail {

// A box of a tensor's indices.
struct Box {
  static Box all_of(const ConstTensorView& view);

  ConstTensorView within(const ConstTensorView& view) const;

  Dims begin, end;
};

// Sets the elements outside `box` to `value`, rounded as a kernel would store it.
void fill_outside(Call& call, const ConstTensorView& target, const Box& box, double value);

}  // namespace halokern::detail
