// One axis of a resampling as a banded matrix, forward or transposed. The kernels compute its
// entries; the wrapper needs only bounds on its width.
#pragma once

#include <string_view>

#include "halokern/interpolate.h"
#include "runtime/numbers.h"

namespace halokern::detail {

struct Filter {
  enum class Window { Nearest, Area, Interpolating, Antialiasing };

  InterpolationMode mode;  // Linear and Cubic stand for their ranked names too
  bool antialias;
  std::string_view name;  // of its form in kernels.json
  Window window;
  double radius;
};

// Null if the mode has no such filter.
const Filter* find_filter(InterpolationMode mode, bool antialias);

struct Band {
  const Filter* filter = nullptr;
  int64_t inputs = 1, outputs = 1;
  double step = 1;  // inputs per output
  bool transposed = false;

  bool is_identity() const { return inputs == outputs; }
  int64_t sources() const { return transposed ? outputs : inputs; }
  int64_t targets() const { return transposed ? inputs : outputs; }

  // The most sources that `count` neighbouring targets read.
  int64_t taps(int64_t count = 1) const;
  // The most sources that their table entries cover, if each `group` of them shares its taps.
  int64_t span(int64_t count, int group = 1) const;
};

}  // namespace halokern::detail
