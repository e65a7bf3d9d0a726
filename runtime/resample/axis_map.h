// Where each output of an axis lies in the input:
//   position(o) = origin + step * (o + phase), in pixels from the input's edge
// A convention is a choice of these numbers, and is made here alone. The tables take any choice, as
// generators/resample/axis_map.h does. A kernel that assumes more asks the map, and else declines.
#pragma once

#include "runtime/form.h"
#include "runtime/numbers.h"

namespace halokern::detail {

struct AxisMap {
  // The map that PyTorch uses with these options. `factor` is the axis's scale_factor, or 0.
  static AxisMap of(const Filter& filter, const InterpolateOptions& options, double factor,
                    int64_t inputs, int64_t outputs);

  // The whole factor by which the axis grows or shrinks, if the cells of the two sides share their
  // edges and `filter` sees the same pattern in each. Else 0.
  int64_t whole_factor(const Filter& filter) const;

  int64_t inputs = 1, outputs = 1;
  double step = 1;     // inputs per output
  double phase = 0.5;  // the point within an output that counts: 0.5 for its centre
  double origin = 0;
  bool is_identity = true;  // then the axis is left as it is, whatever the filter
};

}  // namespace halokern::detail
