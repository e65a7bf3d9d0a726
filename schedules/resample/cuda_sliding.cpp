// A block takes one tile, and a thread a few of its columns.
#include "generators/resample/sliding.h"
#include "schedules/resample/cuda_runs.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

struct Blocking {
  int lanes, steps, rows;
  int threads = 128, kilobytes = 32;  // the latter of shared memory, for 128 threads
};

// A tall tile reads its halo less often, but takes shared memory from the other blocks. More lanes
// share the weights of a row, and more taps leave fewer registers for them.
Blocking usual_blocking(const detail::SlidingForm& form, bool is_16_bit) {
  if (form.copies_in && form.axes > 1) return {4, 1, 96};
  if (form.copies_in)
    return form.taps == 2 ? Blocking{2, 2, 96, 256, 20} : Blocking{4, 2, 96, 128, 24};
  if (form.axes == 1) return {2, 16 / form.taps, is_16_bit && form.taps == 2 ? 16 : 8};
  if (form.is_staged) return is_16_bit ? Blocking{4, form.taps / 2 + 1, 24} : Blocking{2, 3, 16};
  if (form.layout == Layout::Pairs)
    return {2,
            form.axes == 3 && form.taps > 2 ? 1
            : form.taps <= 4                ? 4
            : form.taps == 8                ? 1
                                            : 3,
            is_16_bit ? 16 : 8};
  const int steps = form.axes == 3 || form.taps == 8 ? 1 : form.taps == 4 ? 3 : 2;
  return {is_16_bit && form.taps == 2 ? 8 : 4, steps,
          form.taps > 4                 ? 24
          : is_16_bit && form.taps == 4 ? 12
                                        : 8};
}

// After these, nothing that the window needs waits for memory.
void share_sources(Sliding& s, const LoopLevel& block) {
  in_shared_memory(s.copied, block).bound(s.i, 0, s.sources.size());
  copy_runs(s.sources, s.copied);
  if (s.form.axes == 1) return;

  s.tile_weights.bound(s.i, 0, s.form.taps).vectorize(s.i);
  for (const auto& [table, entry] : {std::pair{s.tile_weights, s.row}, {s.tile_rows, s.position}}) {
    in_shared_memory(table, block).bound(entry, 0, s.entries).align_storage(entry, 4);
    deal_to_threads(table, entry, s.thread, s.frame.threads);
  }
}

}  // namespace

Kernel resample_sliding(const Spec& spec, Knobs& knobs) {
  const detail::SlidingForm form(spec.form);
  const Blocking usual = usual_blocking(form, spec.type(0).bytes() == 2);
  const int lanes = form.layout == Layout::Pairs
                        ? knobs.fix("lanes", usual.lanes)
                        : knobs.get("lanes", usual.lanes,
                                    form.by_pixels ? std::vector{16 / spec.type(0).bytes(), 4}
                                                   : std::vector{2, 4});
  const int steps = knobs.get("unroll_y", usual.steps, {1, 2, 3, 4, 8});
  knobs.offer("threads", usual.threads, {64, 128, 256});
  knobs.offer("rows", usual.rows, {8, 12, 16, 24, 32, 48, 64, 96});
  if (!form.by_pixels) knobs.offer("tile_kb", usual.kilobytes, {12, 16, 20, 24, 32, 40});
  Sliding s(spec, lanes, steps);

  const auto& at = s.emit;
  Func sink = form.is_staged ? s.finished : s.result;
  Stage emit = sink.update().allow_race_conditions();
  form.is_staged ? emit.unroll(at.lane) : emit.vectorize(at.lane);
  emit.unroll(at.step).gpu_threads(at.thread).never_partition_all();
  const RVar tile = form.is_staged ? s.targets.loops.tile : at.tile;
  const LoopLevel block(s.result, tile);
  (form.is_staged ? copy_runs(s.targets, s.result) : emit).gpu_blocks(tile);
  if (form.is_staged) in_shared_memory(s.finished, block).bound(s.i, 0, s.targets.size());
  if (form.copies_in) share_sources(s, block);

  in_every_thread(s.origin, s.frame, block);
  in_registers(s.sink, {sink, at.thread}).unroll(s.lane);
  in_registers(s.columns, {sink, at.thread}).unroll(s.lane);
  in_registers(s.column_weights, {sink, at.thread}).vectorize(s.i).unroll(s.lane);
  in_registers(s.first_rows, {sink, at.iteration}).unroll(s.position);
  in_registers(s.values, {sink, at.row});
  form.is_staged ? s.values.unroll(s.lane) : s.values.vectorize(s.lane);
  s.window.compute_at(sink, at.iteration).store_in(MemoryType::Register).unroll(s.row);
  form.by_pixels ? s.window.vectorize(s.lane) : s.window.unroll(s.lane);
  if (form.axes > 1) {
    s.window.store_at(sink, at.thread);
    in_registers(s.row_weights, {sink, at.row}).vectorize(s.i);
  }
  return with_tile_passes(s.result, s.in, at.row, /*stages_first=*/form.copies_in);
}

}  // namespace halokern::gen::cuda
