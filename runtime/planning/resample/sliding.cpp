// The plans for the kernels of generators/resample/sliding.h.
#include "kernels/interpolate.h"
#include "runtime/planning/resample/plans.h"
#include "runtime/planning/resample/sliding_tile.h"

namespace halokern::detail {
namespace {

// Past this, the other kernels' shorter tables count for more.
constexpr int64_t kLongestAxis = 1 << 22;
constexpr int kMostTaps = 10;
// Where another kernel is known to be as fast.
constexpr double kSlowdown = 3;

int64_t taps_of(const Problem& problem) {
  int64_t taps = 0;
  for (const Band& band : problem.bands) taps = std::max(taps, round_up(band.taps(), 2));
  return taps;
}

// What keeps every sliding kernel from a call, if anything.
const char* reason_to_decline(const Call& call, const Problem& problem) {
  if (!call.on_cuda()) return "it is for CUDA";
  for (const int side : {kSource, kTarget}) {
    if (std::ranges::min(problem.view(side).strides()) < 0) return "a stride is negative";
  }
  for (const Band& band : problem.bands) {
    if (std::max(band.inputs, band.outputs) > kLongestAxis) return "an axis is very long";
  }
  const int64_t taps = taps_of(problem);
  if (taps > kMostTaps) return kManyTaps;
  const bool skips_rows = problem.bands[1].sources() > taps * problem.bands[1].targets();
  return skips_rows ? "its window would take in rows that no target reads" : nullptr;
}

Offer offer_layout(const Call& call, const Problem& problem, const Arrangement& arrangement,
                   Layout layout, const char* drawback = nullptr) {
  const SlidingForm form({.layout = layout,
                          .axes = arrangement.axes,
                          .taps = static_cast<int>(taps_of(problem)),
                          .epilogue = problem.epilogue});
  for (int axis = 0; axis < form.axes; ++axis) {
    if (problem.bands[axis].sources() < form.taps) return "an axis is shorter than its window";
  }
  const Need need{kernels::resample_sliding, problem.types(),
                  problem.shape_class(form.by_pixels ? problem.channels() : arrangement.channels)};
  const Variant* variant = call.find(need, form, [&](const Variant& v) {
    auto has_vectors = [&](int side) { return arrangement.has_whole_vectors(side, v.knobs.lanes); };
    return form.is_staged || (has_vectors(kTarget) && (!form.by_pixels || has_vectors(kSource)));
  });
  if (variant == nullptr) return kNoVariant;

  TableShapes tables{form.axes};
  for (TableShape& shape : tables.of) shape.fixed_taps = form.taps;
  tables.of[1].targets = problem.bands[1].sources() + 1;
  tables.of[1].has_inverse = form.axes > 1;
  return {
      {arrangement, variant, need.shapes, tables}, drawback != nullptr ? kSlowdown : 1, drawback};
}

// The buffer has its channels either first or in its rows.
SlidingSide side_of(const Buffer& b, bool by_pixels, int channels) {
  if (by_pixels) {
    return {{b.extent(1) * channels, b.extent(2), b.extent(3), b.extent(4), 1},
            {b.stride(1), b.stride(2), b.stride(3), b.stride(4), 0}};
  }
  return {{b.extent(0), b.extent(1), b.extent(2), b.extent(3), b.extent(4)},
          {channels, b.stride(1), b.stride(2), b.stride(3), b.stride(4)}};
}

Place in_units(const Place& place, int unit) {
  return {place.x / unit, place.y / unit, place.z / unit, place.c / unit, place.n / unit};
}

}  // namespace

Offer offer_sliding_pixels(const Call& call, const Problem& problem) {
  if (const char* reason = reason_to_decline(call, problem)) return reason;
  const Arrangement pixels = Arrangement::pixels(problem, /*any_strides=*/false);
  if (problem.channels() == 1 || !pixels.is_fast()) return kNoPixels;
  if (Offer offer = offer_layout(call, problem, pixels, Layout::Channels); offer.choice)
    return offer;

  // With many taps, pairs beat only the direct kernel's unaligned form.
  const bool pairs_pay = taps_of(problem) <= 4 || (problem.channels() > kMostInterleaved &&
                                                   !pixels.has_whole_vectors(kSource, 8));
  return offer_layout(call, problem, pixels, Layout::Pairs,
                      pairs_pay ? nullptr : "pairs of channels do not pay for so many taps");
}

// The staged kernels are as fast where they can move the larger tensor in vectors, unless the
// smaller one is nearly as large.
Offer offer_sliding_vectors(const Call& call, const Problem& problem) {
  if (const char* reason = reason_to_decline(call, problem)) return reason;
  const std::optional<Arrangement> rows = Arrangement::rows(problem, /*interleave=*/1);
  if (!rows) return kNoRows;
  const bool pays = problem.expands() && problem.shape_class(1) == "wide_gentle";
  return offer_layout(call, problem, *rows, Layout::Aligned,
                      pays ? nullptr : "it pays for wide rows that grow by a little");
}

Offer offer_sliding_rows(const Call& call, const Problem& problem) {
  if (const char* reason = reason_to_decline(call, problem)) return reason;
  const std::optional<Arrangement> rows = Arrangement::rows(problem, kMaxKernelIndex);
  if (!rows) return kNoRows;

  const bool is_planar = rows->channels == 1;
  const char* drawback = nullptr;
  if (is_planar && rows->axes > 1 && !problem.expands())
    drawback = "staged tiles shrink planes as fast";
  if (rows->channels <= kMostInterleaved &&
      rows->has_whole_vectors(problem.expands() ? kTarget : kSource, 4))
    drawback = "staged tiles move these rows in whole vectors";
  return offer_layout(call, problem, *rows, is_planar ? Layout::Rows : Layout::Interleaved,
                      drawback);
}

void run_sliding(const Resampling& job) {
  const SlidingForm form(job.variant->form);
  const auto channels =
      static_cast<int>(form.by_pixels ? job.problem.channels() : job.arrangement.channels);
  const auto element_bytes = static_cast<int64_t>(size_of(job.problem.target.dtype()));
  const Scalars options = job.problem.scalars();

  job.arrangement.for_each_chunk([&](const Buffer& source, Buffer& target) {
    const SlidingSide from = side_of(source, form.by_pixels, channels),
                      to = side_of(target, form.by_pixels, channels);
    const SlidingTile tile(job.problem, *job.variant, to);
    const auto unit = static_cast<int>(tile.unit);
    const auto address = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(target.data()));
    const int64_t lead = form.is_staged ? address % kSectorBytes / element_bytes : 0;
    target.point_at(offset_by(target.data(), -lead * element_bytes));

    Place size = to.extent;
    size.x /= unit;
    auto count = [](int extent, int64_t side) { return static_cast<int>(divide_up(extent, side)); };
    Place tiles{count(size.x, tile.width), count(size.y, tile.rows), size.z,
                count(size.c, tile.planes), size.n};
    tiles.n *= tiles.x * tiles.y * tiles.z * tiles.c;
    auto iterations_for = [&](int64_t chunks) {
      return divide_up(chunks * tile.segments(), tile.threads());
    };
    job.call.launch(kernels::resample_sliding, *job.variant, job.shapes,
                    {.tile_size = tile.size(),
                     .source = &source,
                     .horizontal_table = job.weights.of_axis(0),
                     .vertical_table = job.weights.of_axis(1),
                     .depth_table = job.weights.of_axis(2),
                     .source_stride = in_units(from.stride, form.by_pixels ? unit : 1),
                     .target_stride = in_units(to.stride, unit),
                     .size = size,
                     .tiles = tiles,
                     .channels = channels / unit,
                     .source_height = from.extent.y,
                     .tile_width = tile.width,
                     .tile_rows = tile.rows,
                     .tile_planes = tile.planes,
                     .threads = tile.threads(),
                     .iterations = tile.iterations(),
                     .lead = lead,
                     .row_pitch = tile.row_pitch,
                     .plane_pitch = tile.plane_pitch,
                     .joined = tile.joined,
                     .segment_vectors = tile.segment_vectors(),
                     .whole_iterations = iterations_for(tile.segment_vectors()),
                     .single_iterations = iterations_for(2 * kVectorBytes / element_bytes),
                     .options = &options,
                     .target = &target});
  });
}

}  // namespace halokern::detail
