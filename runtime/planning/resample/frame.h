// The tiles of the kernels that take a generators/resample/frame.h, which explains the words.
#pragma once

#include "abi/sliding_form.h"
#include "runtime/planning/resample/plans.h"

namespace halokern::detail {

// One of the tensors, in the kernel's order. Along x, its stride is that of pixels.
struct Side {
  Side(const Buffer& b, bool by_pixels, int channels)
      : extent(by_pixels ? Place{b.extent(1) * channels, b.extent(2), b.extent(3), b.extent(4), 1}
                         : Place{b.extent(0), b.extent(1), b.extent(2), b.extent(3), b.extent(4)}),
        stride(by_pixels ? Place{b.stride(1), b.stride(2), b.stride(3), b.stride(4), 0}
                         : Place{channels, b.stride(1), b.stride(2), b.stride(3), b.stride(4)}) {}

  bool joins_rows() const { return extent.y == 1 || stride.y == extent.x; }
  void take_slices_for_rows() {
    extent = {extent.x * extent.y, extent.z, 1, extent.c, extent.n};
    stride.y = stride.z;
  }
  Place strides_in(int unit) const {
    return {stride.x / unit, stride.y / unit, stride.z / unit, stride.c / unit, stride.n / unit};
  }

  Place extent, stride;
};

// Moves a buffer back to the start of its sector, and gives the elements by which it moved.
inline int64_t lead_of(Buffer& buffer, DType type) {
  const auto bytes = reinterpret_cast<std::intptr_t>(buffer.data()) % kSectorBytes;
  buffer.point_at(offset_by(buffer.data(), -bytes));
  return bytes / static_cast<int64_t>(size_of(type));
}

struct Frame {
  Frame(const Problem& problem, const Choice& choice, const Buffer& source, const Buffer& target)
      : problem(problem),
        knobs(choice.variant->knobs),
        form(choice.variant->form),
        channels(form.by_pixels ? target.extent(0) : static_cast<int>(choice.arrangement.channels)),
        from(source, form.by_pixels, channels),
        to(target, form.by_pixels, channels) {}

  Place tiles() const {
    auto along = [](int extent, int64_t side) { return static_cast<int>(divide_up(extent, side)); };
    Place count{along(to.extent.x, width), along(to.extent.y, height), to.extent.z,
                along(to.extent.c, planes), to.extent.n};
    count.n *= count.x * count.y * count.z * count.c;
    return count;
  }
  // The most source elements in a row that so many of the target's read, if each window ends in
  // `padding` taps of weight 0.
  int64_t columns_for(int64_t targets, int64_t padding = 0) const {
    const int64_t pixels = problem.bands[0].span(divide_up(targets + channels - 1, channels));
    return std::min<int64_t>((pixels + padding) * channels, from.extent.x);
  }
  // Of shared memory, at most. Each run has a gap of under two vectors.
  static int64_t bytes_of_runs(const ConstTensorView& tensor, int64_t elements, int64_t runs) {
    return elements * static_cast<int64_t>(size_of(tensor.dtype())) + (runs + 1) * 2 * kVectorBytes;
  }

  FrameGroup describe(Buffer& source) const {
    const ConstTensorView& whole = problem.source;
    const auto before =
        (static_cast<const char*>(source.data()) - static_cast<const char*>(whole.data())) /
        static_cast<int64_t>(size_of(whole.dtype()));
    const bool has_gaps = !has_strides(whole, dense_strides(whole.shape(), whole));
    const int source_unit = form.by_pixels ? unit : 1;
    return {.threads = threads,
            .channels = channels / source_unit,
            .source_stride = from.strides_in(source_unit),
            .target_stride = to.strides_in(unit),
            .size = Place{to.extent.x / unit, to.extent.y, to.extent.z, to.extent.c, to.extent.n},
            .tiles = tiles(),
            .width = width / unit,
            .height = height,
            .planes = planes,
            .source_width = source_width,
            .source_height = source_height,
            .across = across,
            .last_left = from.extent.x - source_width,
            .last_top = from.extent.y - source_height,
            .source_lead = form.copies_in ? lead_of(source, whole.dtype()) : 0,
            .gapless = has_gaps ? 0 : std::min(whole.element_count() - before, kMaxKernelIndex)};
  }

  const Problem& problem;
  const Knobs& knobs;
  SlidingForm form;
  int channels, unit = 1;  // the latter of widths and strides in the target
  Side from, to;
  int64_t width = 1, height = 1, planes = 1, source_width = 1, source_height = 1, across = 1,
          threads = 1;
};

// Why no such kernel can take a call, or null.
inline const char* reason_for_no_frame(const Call& call, const Problem& problem) {
  constexpr int64_t kLongestAxis = 1 << 22;
  if (!call.on_cuda()) return "it is for CUDA";
  for (const int side : {kSource, kTarget}) {
    if (std::ranges::min(problem.view(side).strides()) < 0) return "a stride is negative";
  }
  for (const Band& band : problem.bands) {
    if (std::max(band.inputs, band.outputs) > kLongestAxis) return "an axis is very long";
  }
  return nullptr;
}

// The choice, if the tile of each chunk fits in shared memory, with their work.
template <class Tile>
Offer offer_in_tiles(const Problem& problem, Choice choice, Term uncached) {
  choice.work = traffic_of(problem, uncached);
  bool fits = true;
  choice.arrangement.for_each_chunk([&](const Buffer& source, const Buffer& target) {
    const Tile tile(problem, choice, source, target);
    fits &= tile.fits();
    tile.count_work(choice.work);
  });
  return fits ? Offer(choice) : kNoTile;
}

}  // namespace halokern::detail
