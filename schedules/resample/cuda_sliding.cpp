// A block takes one tile, and a thread a few of its columns.
#include "generators/resample/sliding.h"
#include "schedules/loops.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

struct Blocking {
  int lanes, steps, rows;
};

// A tall tile reads its halo less often, but takes shared memory from the other blocks. More lanes
// share the weights of a row, and more taps leave fewer registers for them.
Blocking usual_blocking(const detail::SlidingForm& form, bool is_16_bit) {
  if (form.axes == 1) return {2, 16 / form.taps, is_16_bit ? 16 : 8};
  if (form.layout == Layout::Aligned)
    return form.taps == 2 ? Blocking{2, 4, 48} : Blocking{4, 3, 48};
  if (form.layout == Layout::Pairs)
    return {2, form.taps <= 4 ? 4 : form.taps == 8 ? 1 : 3, is_16_bit ? 16 : 8};
  if (form.by_pixels) {
    const int steps = form.axes == 3 || form.taps == 8 ? 1 : form.taps == 4 ? 3 : 2;
    return {is_16_bit && form.taps == 2 ? 8 : 4, steps,
            form.taps > 4                 ? 24
            : is_16_bit && form.taps == 4 ? 12
                                          : 8};
  }
  const int lanes = is_16_bit && (form.taps == 2 || form.layout == Layout::Interleaved) ? 4 : 2;
  if (form.axes == 3) return {lanes, 1, is_16_bit ? 24 : 16};
  if (!is_16_bit) return {lanes, 3, 16};
  return {lanes, form.taps == 2 ? 2 : 3, form.taps == 4 && form.is_planar ? 32 : 24};
}

Func in_registers(Func f, const LoopLevel& level) {
  return f.compute_at(level).store_in(MemoryType::Stack);
}

void copy_from_shared_memory(Sliding& s) {
  const auto& at = s.copy;
  s.finished.compute_at(s.result, at.tile)
      .store_in(MemoryType::GPUShared)
      .bound(s.i, 0, s.tile_size);
  s.result.update()
      .allow_race_conditions()
      .vectorize(at.lane)
      .unroll(at.round)
      .gpu_threads(at.thread)
      .gpu_blocks(at.tile)
      .never_partition_all();
  in_registers(s.segments, {s.result, at.thread});
  in_registers(s.pieces, {s.result, at.iteration});
}

}  // namespace

Kernel resample_sliding(const Spec& spec, Knobs& knobs) {
  const detail::SlidingForm form(spec.form);
  const Blocking usual = usual_blocking(form, spec.type(0).bytes() == 2);
  const int lanes =
      form.layout == Layout::Pairs
          ? knobs.fix("lanes", usual.lanes)
          : knobs.get("lanes", usual.lanes, {form.by_pixels ? 16 / spec.type(0).bytes() : 2, 4});
  const int steps = knobs.get("unroll_y", usual.steps, {1, 2, 3, 4, 8});
  knobs.offer("threads", 128, {64, 256});
  knobs.offer("rows", usual.rows, {8, 12, 16, 24, 32, 48, 64, 96});
  Sliding s(spec, lanes, steps);

  const auto& at = s.emit;
  Func sink = form.is_staged ? s.finished : s.result;
  Stage emit = sink.update().allow_race_conditions();
  emit.unroll(at.step).gpu_threads(at.thread).never_partition_all();
  if (form.is_staged) {
    emit.unroll(at.lane);
    copy_from_shared_memory(s);
  } else {
    emit.vectorize(at.lane).gpu_blocks(at.tile);
  }

  in_registers(s.top, {sink, at.thread});
  in_registers(s.columns, {sink, at.thread}).unroll(s.lane);
  in_registers(s.column_weights, {sink, at.thread}).vectorize(s.i).unroll(s.lane);
  in_registers(s.first_rows, {sink, at.iteration}).unroll(s.position);
  in_registers(s.values, {sink, at.row});
  s.window.compute_at(sink, at.iteration).store_in(MemoryType::Register).unroll(s.row);
  form.by_pixels ? s.window.vectorize(s.lane) : s.window.unroll(s.lane);
  form.is_staged ? s.values.unroll(s.lane) : s.values.vectorize(s.lane);
  if (form.axes > 1) {
    s.window.store_at(sink, at.thread);
    in_registers(s.row_weights, {sink, at.row}).vectorize(s.i);
  }
  return {s.result,
          s.in,
          {resolve_register_indices(),
           end_loops_at_their_guards({at.row.name(), s.copy.iteration.name()}),
           divide_by_multiplying(), widen_accesses(), drop_idle_barriers()}};
}

}  // namespace halokern::gen::cuda
