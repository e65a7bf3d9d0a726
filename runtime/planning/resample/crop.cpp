#include "runtime/planning/resample/crop.h"

#include <cmath>

#include "runtime/planning/resample/modes.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {
namespace {

// Rows that are cut at multiples of this stay whole vectors.
constexpr int64_t kAlignment = 16;

int tensor_axis(const Crop& crop, int axis) { return crop.input.rank() - 1 - axis; }
int axes_of(const Crop& crop) { return crop.input.rank() - 1 - crop.channel_axis; }

// PyTorch's nearest modes need no tables, and have the kernels for whole factors.
std::optional<Box> use_plain_nearest(Crop& crop) {
  std::array<Band, 3> bands = crop.bands;
  Box read = Box::all_of(crop.input);
  for (int axis = 0; axis < 3; ++axis) {
    Band& band = bands[axis];
    if (band.filter->window != Filter::Window::Rounding) return std::nullopt;
    const auto [begin, end] =
        band.is_identity ? std::pair(int64_t{0}, band.inputs) : band.reach(*band.filter);
    std::optional<AxisMap> plain = band.as_nearest();
    if (!plain) {
      plain = band.cut_to(begin, end).as_nearest();
      read.begin[tensor_axis(crop, axis)] = begin;
      read.end[tensor_axis(crop, axis)] = end;
    }
    if (!plain) return std::nullopt;
    band = {*plain, find_filter(InterpolationMode::Nearest, /*antialias=*/false), band.transposed};
  }
  crop.bands = bands;
  return read;
}

// Resampling a thin border along with the rest keeps the target's rows whole and aligned, and gives
// it zeros. The result is the box to resample.
Box take_in_thin_borders(Crop& crop) {
  Box box = crop.sampled;
  if (crop.bands[0].transposed || crop.bands[0].filter->picks()) return box;
  for (int axis = 0; axis < axes_of(crop); ++axis) {
    Band& band = crop.bands[axis];
    const int d = tensor_axis(crop, axis);
    const int64_t length = crop.output.shape()[d];
    if (band.outputs == length || 4 * band.outputs < 3 * length || band.outputs < 2) continue;
    band.blank_before = box.begin[d];
    band.blank_after = length - box.end[d];
    band.phase -= static_cast<double>(band.blank_before);
    box.begin[d] = 0;
    box.end[d] = band.outputs = length;
    band.is_identity = false;
  }
  return box;
}

}  // namespace

// A cut costs the gradient its own launches for the zeros, so it must save a quarter of an axis.
Box cut_to_what_is_read(std::array<Band, 3>& bands, const ConstTensorView& input,
                        int64_t alignment) {
  Box read = Box::all_of(input);
  for (int axis = 0; axis < 3; ++axis) {
    Band& band = bands[axis];
    if (band.is_identity) continue;
    auto [begin, end] = band.reach(*band.filter);
    if (axis == 0) {
      begin -= begin % alignment;
      end = std::min(round_up(end, alignment), band.inputs);
    }
    if (4 * (end - begin) > 3 * band.inputs) continue;
    band = {band.cut_to(begin, end), band.filter, band.transposed};
    read.begin[input.rank() - 1 - axis] = begin;
    read.end[input.rank() - 1 - axis] = end;
  }
  return read;
}

void run_crop(Call& call, Crop crop) {
  const bool backward = crop.bands[0].transposed;
  const Box written = take_in_thin_borders(crop);
  const ConstTensorView sampled = written.within(crop.output);
  Box read = Box::all_of(crop.input);
  if (sampled.element_count() == 0) {
    read.end = read.begin;
  } else {
    const std::optional<Box> plain = use_plain_nearest(crop);
    read = plain ? *plain : cut_to_what_is_read(crop.bands, crop.input, kAlignment);
    const ConstTensorView input = read.within(crop.input);
    run_resampling(call, {.source = backward ? sampled : input,
                          .target = backward ? input : sampled,
                          .bands = crop.bands,
                          .channel_axis = crop.channel_axis});
  }
  // This comes last, since the resampling may still refuse the call.
  const bool is_zero = crop.elsewhere == 0 && !std::signbit(crop.elsewhere);
  backward ? fill_outside(call, crop.input, read, 0)
           : fill_outside(call, crop.output, is_zero ? written : crop.sampled, crop.elsewhere);
}

}  // namespace halokern::detail
