// What a variant of a kernel may assume of its tensors, and what else is compiled into it. The
// generators and the wrapper share these types. A form's name is only ever printed.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "halokern/interpolate.h"

namespace halokern::detail {

// The header of each pattern or kernel says what its layouts promise.
enum class Layout : std::uint8_t {
  None,
  Strided,
  // Pointwise.
  Dense,
  Scattered,
  Reduced,
  Weighted,
  Tiled,
  // Resampling.
  Aligned,
  Unaligned,
  Compensated,
  Rows,
  AlignedRows,
  Channels,
  AlignedChannels,
  Pairs,
  Interleaved,
  // Pictures: rows, on a CPU that multiplies and adds integers in one instruction.
  RowsVnni,
};

// A row of the table in generators/resample/filters.cpp.
struct Filter {
  enum class Window {
    Nearest,        // one input, found in float32
    Rounding,       // one input, found in float64 by a convention's own steps
    Area,           // the mean of the inputs that an output overlaps
    Interpolating,  // the shape as it is, and the edges repeat
    Antialiasing,   // the shape is stretched, and cut off at the edges
    Extending,      // the shape is stretched, and the edges repeat
  };

  std::string_view name;
  InterpolationMode mode;
  Window window;
  int radius;  // in pixels, before antialiasing stretches it

  constexpr bool picks() const { return window == Window::Nearest || window == Window::Rounding; }
  constexpr bool antialiases() const {
    return window == Window::Antialiasing || window == Window::Extending;
  }
  // The sums that it needs for each output: of all weights, and of those past either edge.
  constexpr int totals() const { return window == Window::Extending ? 3 : antialiases() ? 1 : 0; }
};

inline constexpr int kMostOptions = 4;

// A row of the table in generators/resample/ends.cpp: what a store does to a value.
struct Epilogue {
  std::string_view name;
  std::array<const char*, kMostOptions> options;  // null past the last
};

struct Form {
  Layout layout = Layout::None;
  int axes = 0;    // that are resampled, or 0 for all three
  int taps = 0;    // along an axis, or 0 for any number
  int factor = 0;  // whole, or 0 for any ratio
  const Filter* filter = nullptr;
  // The ends of a resampling. Strided rows may have gaps between their elements, or run backwards.
  bool strided_load = false, strided_store = false;
  const Epilogue* epilogue = nullptr;
  // With a whole factor: the first output lies on the first input, and not before it.
  bool asymmetric = false;

  constexpr int axis_count() const { return axes > 0 ? axes : 3; }
  constexpr bool operator==(const Form& other) const {
    return layout == other.layout && axes == other.axes && taps == other.taps &&
           factor == other.factor && filter == other.filter && strided_load == other.strided_load &&
           strided_store == other.strided_store && epilogue == other.epilogue &&
           asymmetric == other.asymmetric;
  }

  // Whether the lanes of a vector are the channels of one pixel.
  constexpr bool runs_along_channels() const {
    return layout == Layout::Channels || layout == Layout::AlignedChannels;
  }
};

}  // namespace halokern::detail
