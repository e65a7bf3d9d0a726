#include "runtime/planning/resample/tables.h"

#include <bit>
#include <cmath>

#include "kernels/interpolate.h"

namespace halokern::detail {
namespace {

constexpr int64_t kRowAlignment = 16;
// On CUDA a launch costs more than padding this many entries.
constexpr int64_t kMostBatchedEntries = 1 << 16;
// Or than adding up so many weights again, for each entry and for all.
constexpr int64_t kMostOwnTaps = 48, kMostOwnWeights = 1 << 22;

int largest(const PerAxis<int>& values) { return std::max({values.x, values.y, values.z}); }

// A CPU fills a row in whole vectors. Where one is longer than the row, it runs on into those that
// follow, which are filled later.
int64_t row_length(int64_t targets, bool may_be_short) {
  return may_be_short && targets < kRowAlignment
             ? static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(targets)))
             : round_up(targets, kRowAlignment);
}

// The most weights that one output's total has.
int taps_to_add_up(const Band& band) {
  if (band.filter->window == Filter::Window::Extending && !band.is_identity)
    return static_cast<int>(std::ceil(2 * band.filter->radius * band.stretch));
  return static_cast<int>(band.forward().taps());
}

}  // namespace

void count_table(Work& work, const Band& band, int group, bool has_short_rows) {
  const int64_t targets = std::max<int64_t>(row_length(band.targets(), has_short_rows), 8);
  const int64_t rows = 1 + band.taps(group) + (band.transposed ? band.bracket().halvings : 0);
  work.add("table");
  band.filter->window == Filter::Window::Area
      ? work.add("table_area_entry", targets, rows)
      : work.add("table_entry", targets, rows, std::max(band.filter->radius, 1));
  if (band.filter->totals() > 0)
    work.add("table_total_tap", round_up(band.outputs, 8), taps_to_add_up(band),
             band.filter->radius);
}

Tables::Tables(const Call& call, const Problem& problem, const TableShapes& shapes)
    : type_(shapes.has_indices_alone ? DType::F32 : compute_type(problem.source.dtype())),
      shapes_(shapes) {
  const int axes = shapes.axes;
  for (int axis = 0; axis < axes; ++axis) {
    bands_[axis] = shapes.band(problem, axis);
    taps_[axis] = std::max(shapes_.of[axis].fixed_taps,
                           static_cast<int>(bands_[axis].taps(shapes_.of[axis].group)));
  }
  for (int axis = 0; axis < axes;) {
    Batch batch = batch_of(axis, call.on_cuda() ? axes_to_batch(axis, axes) : 1);
    const int64_t entries = batch.targets * batch.rows * batch.axes;
    if (entries > kMaxKernelIndex) {
      call.fail(ErrorCode::LimitExceeded, "resizing an axis from ", bands_[axis].inputs, " to ",
                bands_[axis].outputs, " takes ", entries, " weights, but the limit is ",
                kMaxKernelIndex);
    }
    batch.table_offset = bytes_;
    const int64_t overrun = batch.targets < kRowAlignment ? kRowAlignment : 0;
    batch.totals_offset = bytes_ += round_up(entries + overrun, kRowAlignment) * size_of(type_);
    bytes_ += batch.outputs * bands_[axis].filter->totals() * batch.axes * sizeof(double);
    batches_.push_back(batch);
    axis += batch.axes;
  }
}

bool Tables::can_hold(const Band& band) {
  return row_length(band.targets(), /*may_be_short=*/true) * (1 + band.taps()) <= kMaxKernelIndex;
}

int Tables::axes_to_batch(int first_axis, int axes) const {
  int count = 1;
  while (first_axis + count < axes &&
         bands_[first_axis + count].filter == bands_[first_axis].filter &&
         is_backward(first_axis + count) == is_backward(first_axis))
    ++count;
  const Batch all = batch_of(first_axis, count);
  return all.targets * all.rows <= kMostBatchedEntries / count ? count : 1;
}

Tables::Batch Tables::batch_of(int first_axis, int axes) const {
  Batch batch{first_axis, axes, 0, 0, 0, 0, 0};
  for (int axis = first_axis; axis < first_axis + axes; ++axis) {
    const Band& band = bands_[axis];
    const TableShape& shape = shapes_.of[axis];
    const int64_t targets =
        std::max({band.targets(), shape.targets, shape.has_inverse ? band.sources() + 1 : 0});
    batch.targets = std::max(batch.targets, row_length(targets, shapes_.has_short_rows));
    batch.rows = std::max<int64_t>(
        batch.rows, shapes_.is_by_target
                        ? 2 * taps_[axis]
                        : round_up(taps_[axis], shape.unroll) + (shape.has_inverse ? 3 : 1));
    batch.outputs = std::max(batch.outputs, round_up(band.outputs, kRowAlignment));
  }
  return batch;
}

void Tables::fill(Call& call, std::byte* scratch) {
  for (const Batch& batch : batches_) fill(call, batch, scratch);
}

void Tables::fill(Call& call, const Batch& batch, std::byte* scratch) {
  // A launch takes three axes, so a shorter batch repeats its last.
  auto each = [&](auto of_axis) {
    return per_axis([&](int i) { return of_axis(batch.first_axis + std::min(i, batch.axes - 1)); });
  };
  auto number = [&](auto AxisMap::*part) {
    return each([&](int axis) { return bands_[axis].*part; });
  };
  auto count = [&](int64_t AxisMap::*part) {
    return each([&](int axis) { return static_cast<int>(bands_[axis].*part); });
  };
  const MapsGroup maps{.inputs = count(&AxisMap::inputs),
                       .outputs = count(&AxisMap::outputs),
                       .step = number(&AxisMap::step),
                       .phase = number(&AxisMap::phase),
                       .origin = number(&AxisMap::origin),
                       .is_identity = number(&AxisMap::is_identity),
                       .stretch = number(&AxisMap::stretch),
                       .coefficient = bands_[batch.first_axis].coefficient};
  const int forward_taps = largest(each([&](int axis) { return taps_to_add_up(bands_[axis]); }));

  // An entry costs about as much as moving this many elements.
  constexpr int kElementsPerEntry = 32;
  const int64_t entries = batch.targets * batch.rows;
  call.share_work(entries, {.task_size = 32768 / kElementsPerEntry});

  const Form form{.filter = bands_[batch.first_axis].filter};
  const int sums = form.filter->totals();
  Buffer totals(offset_by(scratch, static_cast<int64_t>(batch.totals_offset)));
  totals.then(batch.outputs, 1).then(sums, batch.outputs).then(batch.axes, sums * batch.outputs);
  const bool adds_up_itself = call.on_cuda() && sums == 1 &&
                              forward_taps <= std::min(kMostOwnTaps, kMostOwnWeights / entries);
  const int own_taps = adds_up_itself ? forward_taps : 0;
  if (sums > 0 && !adds_up_itself) {
    const auto& kernel = kernels::resample_totals;
    call.launch(kernel, call.require({kernel, all_of(DType::F64)}, form), "any",
                {.maps = maps, .most_taps = forward_taps, .target = &totals});
  }

  void* memory = offset_by(scratch, static_cast<int64_t>(batch.table_offset));
  const bool by_target = shapes_.is_by_target;
  auto lay_out = [&](Buffer& table) -> Buffer& {
    return table.then(batch.targets, by_target ? batch.rows : 1)
        .then(batch.rows, by_target ? 1 : batch.targets);
  };
  Buffer table(memory);
  lay_out(table).then(batch.axes, entries);
  const auto brackets = each([&](int axis) {
    return bands_[axis].transposed || shapes_.of[axis].has_inverse ? bands_[axis].bracket()
                                                                   : Band::Bracket{};
  });
  auto rounding = [&](double Rounding::*part) {
    return each([&](int axis) { return bands_[axis].rounding.*part; });
  };
  const auto& kernel = kernels::resample_tables;
  call.launch(
      kernel, call.require({kernel, all_of(type_)}, form), "any",
      {.maps = maps,
       .rounding_factor = rounding(&Rounding::factor),
       .rounding_length = rounding(&Rounding::length),
       .rounding_divisor = rounding(&Rounding::divisor),
       .rounding_origin = rounding(&Rounding::origin),
       .rounding_shift = rounding(&Rounding::shift),
       .rounding_threshold = rounding(&Rounding::threshold),
       .rounding_first =
           each([&](int axis) { return static_cast<int>(bands_[axis].rounding.first); }),
       .blank_before = count(&AxisMap::blank_before),
       .blank_after = count(&AxisMap::blank_after),
       .group = each([&](int axis) { return shapes_.of[axis].group; }),
       .taps = each([&](int axis) { return taps_[axis]; }),
       .transposed = is_backward(batch.first_axis),
       .is_opposite = each([&](int axis) { return shapes_.of[axis].is_opposite; }),
       .search_steps = largest({brackets.x.halvings, brackets.y.halvings, brackets.z.halvings}),
       .search_rate = PerAxis<double>{brackets.x.rate, brackets.y.rate, brackets.z.rate},
       .search_start = PerAxis<double>{brackets.x.start, brackets.y.start, brackets.z.start},
       .weights_first = by_target,
       .has_inverse = each([&](int axis) { return shapes_.of[axis].has_inverse; }),
       .own_taps = own_taps,
       .totals = &totals,
       .target = &table});

  for (int i = 0; i < batch.axes; ++i) {
    Buffer& buffer = buffers_[batch.first_axis + i];
    buffer.point_at(offset_by(memory, i * entries * static_cast<int64_t>(size_of(type_))));
    lay_out(buffer);
  }
}

}  // namespace halokern::detail
