#include "runtime/planning/logits/banded.h"

#include "runtime/core/arena.h"

namespace halokern::detail {
namespace {

constexpr TableShapes kInPairs = {3, {{{.unroll = 2}, {.unroll = 2}, {.unroll = 2}}}};
constexpr int kPairedTaps = 4, kTableRowAlignment = 16;

Problem with_bands(Problem problem, const std::array<Band, 3>& bands) {
  problem.bands = bands;
  return problem;
}

bool is_general(const Variant& variant) { return variant.form.layout == Layout::Strided; }

// The columns that share their taps.
int group_of(const Variant& variant) {
  return is_general(variant) || variant.form.taps > 0 ? 1 : variant.knobs.lanes;
}

}  // namespace

BandedLogits::BandedLogits(Call& call, const Need& need, const Problem& problem,
                           const std::optional<Detour>& detour, bool is_narrow)
    : call_(call),
      problem_(problem),
      detour_(detour),
      before_(with_bands(problem, detour ? detour->before : problem.bands)),
      last_(with_bands(problem, detour ? detour->after : problem.bands)),
      variant(choose(need, is_narrow)),
      last_tables_(call, last_, detour ? kInPairs : shapes()) {
  if (detour) tables_before_.emplace(call, before_, kInPairs);
  for (int axis = 0; axis < 3; ++axis) {
    taps_[axis] = last_tables_.taps(axis);
    if (!is_composed(axis)) continue;
    const TableShape shape = shapes().of[axis];
    taps_[axis] = is_general(variant) ? kPairedTaps : static_cast<int>(taps(axis, shape.group));
    const int64_t length =
        round_up(std::max(last_.bands[axis].outputs, shape.targets), kTableRowAlignment);
    const int64_t rows = (is_general(variant) ? 2 : 1) + std::max(taps_[axis], shape.unroll);
    if (length > kMaxKernelIndex / rows) {
      call.fail(ErrorCode::LimitExceeded, "with via or crop, an axis may have ",
                kMaxKernelIndex / rows, " outputs, got ", last_.bands[axis].outputs);
    }
    composed_[axis].then(length, 1).then(rows, length);
  }
}

int64_t BandedLogits::taps(int axis, int64_t neighbours) const {
  const int64_t read = last_.bands[axis].taps(neighbours);
  return detour_ ? before_.bands[axis].taps(read) : read;
}

// Neighbours gain by sharing their loads only while those lie close together.
const Variant& BandedLogits::choose(const Need& need, bool is_narrow) const {
  auto are_close = [&](int axis, int neighbours) {
    return taps(axis, neighbours) <= int64_t{4} * neighbours;
  };
  const bool has_one_slice = before_.bands[2].inputs == 1 && last_.bands[2].outputs == 1;
  const int64_t own_taps = std::clamp<int64_t>(taps(0, 1), 2, kPairedTaps);
  const Form form{.layout = Layout::Unaligned,
                  .taps = call_.on_cuda() ? static_cast<int>(own_taps) : 0};
  const Variant* blocked = call_.find(need, form, [&](const Variant& v) {
    return is_narrow && !is_forced_to_be_general(call_) && are_close(0, group_of(v)) &&
           are_close(1, v.knobs.group) && (call_.on_cuda() ? has_one_slice : are_close(2, 1));
  });
  return blocked != nullptr ? *blocked : call_.require(need, {Layout::Strided});
}

// The last block of a row may start anywhere in it.
TableShapes BandedLogits::shapes() const {
  const Knobs& knobs = variant.knobs;
  return {3,
          {{{.group = group_of(variant),
             .unroll = std::max(variant.form.taps, 1),
             .targets = last_.bands[0].outputs + int64_t{knobs.lanes} * knobs.segment},
            {.group = knobs.group}}}};
}

size_t BandedLogits::table_bytes() const {
  size_t bytes = Arena::padded(last_tables_.bytes());
  if (detour_) bytes += Arena::padded(tables_before_->bytes());
  for (int axis = 0; is_composed(axis); ++axis) {
    bytes += composed_[axis].extent(0) * composed_[axis].extent(1) *
             size_of(compute_type(problem_.source.dtype()));
  }
  return bytes;
}

void BandedLogits::fill_tables(std::byte* scratch) {
  Arena arena(scratch);
  last_tables_.fill(call_, arena.take(Arena::padded(last_tables_.bytes())));
  if (detour_) tables_before_->fill(call_, arena.take(Arena::padded(tables_before_->bytes())));
  const size_t entry = size_of(compute_type(problem_.source.dtype()));
  for (int axis = 0; is_composed(axis); ++axis)
    compose(axis, arena.take(composed_[axis].extent(0) * composed_[axis].extent(1) * entry));
}

void BandedLogits::compose(int axis, std::byte* table) {
  const auto& kernel = kernels::logits_composition;
  const Need need{kernel, all_of(compute_type(problem_.source.dtype()))};
  const int64_t start = detour_->starts[axis];
  call_.launch(kernel, call_.require(need, {Layout::Unaligned}), "any",
               {.before = tables_before_->of_axis(axis),
                .after = last_tables_.of_axis(axis),
                .inputs = before_.bands[axis].inputs,
                .start = start,
                .stop = start + last_.bands[axis].inputs,
                .outputs = last_.bands[axis].outputs,
                .group = shapes().of[axis].group,
                .taps = taps_[axis],
                .in_pairs = is_general(variant),
                .target = &composed_[axis].point_at(table)});
}

int64_t BandedLogits::blocks() const {
  const Knobs& knobs = variant.knobs;
  const auto& [x, y, z] = last_.bands;
  return divide_up(x.outputs, int64_t{knobs.lanes} * knobs.segment) * knobs.segment *
         divide_up(y.outputs, knobs.group) * z.outputs;
}

int64_t BandedLogits::slots() const {
  return round_up(divide_up(blocks(), steps_), variant.knobs.segment);
}

// Neighbouring threads of a GPU should take neighbouring blocks, and a CPU core a run of them.
BandedGroup BandedLogits::arguments(const Buffer& source, int64_t planes, int64_t classes) const {
  const Knobs& knobs = variant.knobs;
  const int64_t item_logits = steps_ * knobs.lanes * knobs.group * classes;
  call_.share_work(planes * slots() * item_logits, knobs);
  auto table = [&](int axis) {
    return is_composed(axis) ? &composed_[axis] : last_tables_.of_axis(axis);
  };
  return {.source = &source,
          .horizontal_table = table(0),
          .horizontal_taps = taps_[0],
          .vertical_table = table(1),
          .vertical_taps = taps_[1],
          .depth_table = table(2),
          .depth_taps = taps_[2],
          .width = last_.bands[0].outputs,
          .height = last_.bands[1].outputs,
          .slices = last_.bands[2].outputs,
          .slots = slots(),
          .steps = steps_,
          .slot_stride = call_.on_cuda() ? 1 : steps_,
          .step_stride = call_.on_cuda() ? slots() : 1,
          .count = planes * slots(),
          .items_per_task = units_per_task(knobs, item_logits)};
}

}  // namespace halokern::detail
