// The names of the interpolation modes, for the wrapper, the benchmark and the bindings.
#pragma once

#include <optional>

#include "kernels/resample_core.h"

namespace halokern::detail {

struct Mode {
  std::string_view name;
  InterpolationMode mode;
  InterpolationMode filter;  // the mode of its rows in kFilters
  int axes = 0;              // that the name insists on, or 0
};

// The modes that use the filter of another. Every other mode has its first filter's name.
inline constexpr std::array<Mode, 5> kModeAliases = {{
    {"nearest-exact", InterpolationMode::NearestExact, InterpolationMode::Nearest},
    {"bilinear", InterpolationMode::Bilinear, InterpolationMode::Linear, 2},
    {"trilinear", InterpolationMode::Trilinear, InterpolationMode::Linear, 3},
    {"bicubic", InterpolationMode::Bicubic, InterpolationMode::Cubic, 2},
    {"tricubic", InterpolationMode::Tricubic, InterpolationMode::Cubic, 3},
}};

// Nothing past the end of the enumeration.
constexpr std::optional<Mode> find_mode(InterpolationMode mode) {
  for (const Mode& alias : kModeAliases) {
    if (alias.mode == mode) return alias;
  }
  for (const Filter& filter : kFilters) {
    if (filter.mode == mode) return Mode{filter.name, mode, mode};
  }
  return std::nullopt;
}

// Null if the mode has no such filter.
constexpr const Filter* find_filter(InterpolationMode mode, bool antialias) {
  for (const Filter& filter : kFilters) {
    if (filter.mode == mode && filter.antialiases() == antialias) return &filter;
  }
  return nullptr;
}

// The last one is that of the other conventions, which may set its coefficient.
constexpr const Filter* find_filter(InterpolationMode mode, Filter::Window window) {
  const Filter* found = nullptr;
  for (const Filter& filter : kFilters) {
    if (filter.mode == mode && filter.window == window) found = &filter;
  }
  return found;
}

}  // namespace halokern::detail
