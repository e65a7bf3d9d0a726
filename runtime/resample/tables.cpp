#include "runtime/resample/tables.h"

#include "kernels.h"

namespace halokern::detail {
namespace {

constexpr int64_t kRowAlignment = 16;
// On CUDA a launch costs more than padding this many entries.
constexpr int64_t kMostBatchedEntries = 1 << 16;
// Or than adding up this many weights again for each entry.
constexpr int kMostOwnTaps = 16;

int bit_length(int64_t value) { return 64 - __builtin_clzll(static_cast<std::uint64_t>(value)); }

}  // namespace

Tables::Tables(Call& call, const Problem& problem, int axes,
               const std::array<TableShape, 3>& shapes)
    : call_(call), problem_(problem), type_(compute_type(problem.source.dtype())), shapes_(shapes) {
  for (int axis = 0; axis < axes; ++axis) {
    taps_[axis] = std::max(shapes[axis].fixed_taps,
                           static_cast<int>(problem.bands[axis].taps(shapes[axis].group)));
  }
  const Batch all = batch_of(0, axes);
  const int per_batch =
      call.on_cuda() && all.targets * all.rows <= kMostBatchedEntries / axes ? axes : 1;

  for (int axis = 0; axis < axes; axis += per_batch) {
    Batch batch = batch_of(axis, per_batch);
    const int64_t entries = batch.targets * batch.rows * batch.axes;
    if (entries > kMaxKernelIndex) {
      call.fail(ErrorCode::LimitExceeded, "resizing an axis from ", problem.bands[axis].inputs,
                " to ", problem.bands[axis].outputs, " takes ", entries,
                " weights, but the limit is ", kMaxKernelIndex);
    }
    batch.table_offset = bytes_;
    batch.totals_offset = bytes_ += entries * size_of(type_);
    if (problem.filter().antialias) bytes_ += batch.outputs * batch.axes * sizeof(double);
    batches_.push_back(batch);
  }
}

Tables::Batch Tables::batch_of(int first_axis, int axes) const {
  Batch batch{first_axis, axes, 0, 0, 0, 0, 0};
  for (int axis = first_axis; axis < first_axis + axes; ++axis) {
    const Band& band = problem_.bands[axis];
    const int64_t targets = std::max(band.targets(), shapes_[axis].targets);
    batch.targets = std::max(batch.targets, round_up(targets, kRowAlignment));
    batch.rows = std::max({batch.rows, 1 + round_up(taps_[axis], shapes_[axis].unroll),
                           int64_t{2} * shapes_[axis].fixed_taps});
    batch.outputs = std::max(batch.outputs, round_up(band.outputs, kRowAlignment));
  }
  return batch;
}

void Tables::fill() {
  std::byte* scratch = call_.scratch(bytes_);
  for (const Batch& batch : batches_) fill(batch, scratch);
}

void Tables::fill(const Batch& batch, std::byte* scratch) {
  std::array<int, 3> inputs{}, outputs{}, groups{}, taps{};
  std::array<bool, 3> has_inverse{};
  std::array<double, 3> steps{};
  int most_forward_taps = 0;
  for (int i = 0; i < 3; ++i) {
    const int axis = batch.first_axis + std::min(i, batch.axes - 1);
    Band forward = problem_.bands[axis];
    forward.transposed = false;
    inputs[i] = static_cast<int>(forward.inputs);
    outputs[i] = static_cast<int>(forward.outputs);
    steps[i] = forward.step;
    groups[i] = shapes_[axis].group;
    taps[i] = taps_[axis];
    has_inverse[i] = shapes_[axis].has_inverse;
    most_forward_taps = std::max(most_forward_taps, static_cast<int>(forward.taps()));
  }
  const Filter& filter = problem_.filter();
  Arguments axis_arguments;
  for (int& value : inputs) axis_arguments.add(value);
  for (int& value : outputs) axis_arguments.add(value);
  for (double& value : steps) axis_arguments.add(value);
  axis_arguments.add(filter.radius, problem_.align_corners);

  // An entry costs about as much as moving this many elements.
  constexpr int kElementsPerEntry = 32;
  Knobs sharing;
  sharing.task_size = 32768 / kElementsPerEntry;
  call_.share_work(batch.targets * batch.rows, sharing);

  Buffer totals(offset_by(scratch, static_cast<int64_t>(batch.totals_offset)));
  totals.then(batch.outputs, 1).then(1, 0).then(batch.axes, batch.outputs);
  const int own_taps = call_.on_cuda() && most_forward_taps <= kMostOwnTaps ? most_forward_taps : 0;
  if (filter.antialias && own_taps == 0) {
    const Need need{kernels::resample_totals, all_of(DType::F64)};
    Arguments arguments = axis_arguments;
    call_.launch(need, call_.require(need, filter.name), arguments.add(most_forward_taps, totals));
  }

  const bool transposed = problem_.bands[0].transposed;
  const int search_steps = transposed || shapes_[1].has_inverse
                               ? bit_length(*std::max_element(outputs.begin(), outputs.end()))
                               : 0;
  const int64_t entries = batch.targets * batch.rows;
  void* memory = offset_by(scratch, static_cast<int64_t>(batch.table_offset));
  const bool by_target = shapes_[0].fixed_taps > 0;
  auto lay_out = [&](Buffer& table) -> Buffer& {
    return table.then(batch.targets, by_target ? batch.rows : 1)
        .then(batch.rows, by_target ? 1 : batch.targets);
  };
  Buffer table(memory);
  lay_out(table).then(batch.axes, entries);
  for (int& value : groups) axis_arguments.add(value);
  for (int& value : taps) axis_arguments.add(value);
  axis_arguments.add(transposed, search_steps, by_target);
  for (bool& value : has_inverse) axis_arguments.add(value);
  const Need need{kernels::resample_tables, all_of(type_)};
  call_.launch(need, call_.require(need, filter.name), axis_arguments.add(own_taps, totals, table));

  for (int i = 0; i < batch.axes; ++i) {
    Buffer& buffer = buffers_[batch.first_axis + i];
    buffer.point_at(offset_by(memory, i * entries * static_cast<int64_t>(size_of(type_))));
    lay_out(buffer);
  }
}

void Tables::add_to(Arguments& arguments) {
  for (int axis = 0; axis < 3; ++axis) arguments.add(buffers_[axis], taps_[axis]);
}

}  // namespace halokern::detail
