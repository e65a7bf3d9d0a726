// Where each output of an axis lies in the input:
//   position(o) = origin + step * (o + phase), in pixels from the input's edge
// A convention is a choice of these numbers. The tables take any choice, as
// generators/resample/axis_map.h does. A kernel that assumes more asks the map, and else declines.
#pragma once

#include <optional>

#include "abi/form.h"
#include "runtime/core/numbers.h"

namespace halokern::detail {

// How a convention picks one input. Its operations come in the convention's own order, since their
// rounding decides a position that lies between two pixels.
struct Rounding {
  double source(double o) const { return o * factor * length / divisor + origin - shift; }
  // It may lie outside the axis.
  double index(double o) const;

  double factor = 1, length = 1, divisor = 1, origin = 0, shift = 0;
  double threshold = 1;  // the least fraction that rounds up
  int64_t first = 0;     // the inputs that were cut off before the axis
};

struct AxisMap {
  // The map that PyTorch uses with these options. `factor` is the axis's scale_factor, or 0.
  static AxisMap of(const Filter& filter, InterpolationMode mode, bool align_corners, double factor,
                    int64_t inputs, int64_t outputs);
  static AxisMap of_window(const Filter& filter, InterpolationMode mode, const Interval& window,
                           int64_t inputs, int64_t outputs);
  // The map that puts output o at rounding.source(o + phase), where inputs lie at whole numbers.
  static AxisMap of_sources(const Filter& filter, const Rounding& rounding, double phase,
                            double stretch, int64_t inputs, int64_t outputs);

  double position(int64_t o) const { return origin + step * (static_cast<double>(o) + phase); }
  // Bounds on the inputs that `filter` reads: the first, and one past the last.
  std::pair<int64_t, int64_t> reach(const Filter& filter) const;
  // The same map, for the inputs in [begin, end) alone.
  AxisMap cut_to(int64_t begin, int64_t end) const;
  // A map of PyTorch's nearest modes that picks as this one's rounding does, if one is easily seen.
  std::optional<AxisMap> as_nearest() const;

  // The whole factor by which the axis grows or shrinks, if `filter` sees the same pattern in
  // each cell: with the cells of the two sides sharing their edges, or asymmetrically. Else 0.
  int64_t whole_factor(const Filter& filter) const;
  // Whether the first output lies on the first input.
  bool is_asymmetric() const { return phase == 0 && origin == 0.5; }

  int64_t inputs = 1, outputs = 1;
  double step = 1;     // inputs per output; never negative
  double phase = 0.5;  // the point within an output that counts: 0.5 for its centre
  double origin = 0;
  bool is_identity = true;  // then the axis is left as it is, whatever the filter
  double stretch = 1;       // of an antialiasing filter
  double coefficient = 0;   // of a filter that is a family of shapes
  // So many outputs at either end weigh all their taps by 0. Only the forward may have any.
  int64_t blank_before = 0, blank_after = 0;
  Rounding rounding = {};  // of Filter::Window::Rounding, for which the position is only close
};

}  // namespace halokern::detail
