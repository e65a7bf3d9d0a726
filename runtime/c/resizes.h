// Reads the lists in the options of the resizes.
#pragma once

#include "halokern/interpolate.h"
#include "runtime/c/boundary.h"

namespace halokern::detail::c {

template <class T>
std::vector<T> numbers(const char* name, size_t count, const T* values, size_t per_axis = 1) {
  if (count > kMaxRank * per_axis)
    throw Error(ErrorCode::InvalidArgument, std::string(name) + " has too many values");
  if (count > 0) require(name, values);
  return {values, values + count};
}

template <class Given, class Options>
void read_modes_and_window(const Given& o, Options& result) {
  for (const int32_t mode : numbers("modes", o.modes_count, o.modes))
    result.modes.push_back(InterpolationMode{mode});
  const std::vector<double> ends = numbers("window", o.window_count, o.window);
  if (ends.size() % 2 != 0)
    throw Error(ErrorCode::InvalidArgument, "window must have a stop for each start");
  for (size_t i = 0; i < ends.size(); i += 2) result.window.push_back({ends[i], ends[i + 1]});
}

}  // namespace halokern::detail::c
