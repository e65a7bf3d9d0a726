// One axis of a resampling as a banded matrix, forward or transposed. The kernels compute its
// entries; the wrapper needs only bounds on its width.
#pragma once

#include "runtime/planning/resample/axis_map.h"

namespace halokern::detail {

struct Band : AxisMap {
  const Filter* filter = nullptr;
  bool transposed = false;

  int64_t sources() const { return transposed ? outputs : inputs; }
  int64_t targets() const { return transposed ? inputs : outputs; }
  Band forward() const { return {*this, filter, false}; }
  Band opposite() const { return {*this, filter, !transposed}; }
  bool is_mean() const {
    return filter->window == Filter::Window::Area && outputs == 1 && !is_identity;
  }

  // The most sources that `count` neighbouring targets read.
  int64_t taps(int64_t count = 1) const;
  double share_that_is_read() const;  // of the sources, at most
  // The most sources that their table entries cover, if each `group` of them shares its taps.
  int64_t span(int64_t count, int group = 1) const;

  // The first output whose window reaches input i, or starts there, is one of the 2^halvings from
  // rate * i + start.
  struct Bracket {
    double rate, start;
    int halvings;
  };
  Bracket bracket() const;

  // For the nearest and linear filters: all that target t reads is among the `taps` sources from
  // rate * t + start.
  struct Line {
    double rate, start;
    int64_t taps;
  };
  std::optional<Line> line() const;
  // Whether every output lies within the input, and none is blank.
  bool stays_inside() const {
    return position(0) >= 0 && position(outputs - 1) <= static_cast<double>(inputs) &&
           blank_before + blank_after == 0;
  }
};

}  // namespace halokern::detail
