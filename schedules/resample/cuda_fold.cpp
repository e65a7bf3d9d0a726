// A block takes one tile, and each pass deals its items to the threads.
#include "generators/resample/fold.h"
#include "schedules/resample/cuda_runs.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

void share_sources(Fold& s, int taps, const LoopLevel& block) {
  const Frame& f = s.frame;
  in_shared_memory(s.copied, block).bound(s.i, 0, s.sources.size());
  copy_runs(s.sources, s.copied);
  s.tile_weights.bound(s.j, 0, taps).vectorize(s.j);
  for (const auto& [table, rows] :
       {std::pair{s.tile_weights, f.source_height}, {s.tile_gaps, f.height + taps}}) {
    in_shared_memory(table, block).bound(s.row, 0, rows).align_storage(s.row, 4);
    deal_to_threads(table, s.row, s.thread, f.threads);
  }
}

void fold_rows(Fold& s, const LoopLevel& block) {
  const Fold::Loops& at = s.keep;
  in_shared_memory(s.folded, block).bound(s.i, 0, s.folded_size);
  s.folded.update()
      .allow_race_conditions()
      .vectorize(at.j)
      .unroll(at.block)
      .unroll(at.lane)
      .gpu_threads(at.thread)
      .never_partition_all();
  const LoopLevel item(s.folded, at.item);
  in_registers(s.lines, item).unroll(s.lane);
  in_registers(s.gaps, item).unroll(s.row);
  in_registers(s.sums, item).unroll(s.j).unroll(s.lane);
  s.sums.update()
      .reorder(s.lane, s.add.x, s.add.y, s.add.z)
      .unroll(s.lane)
      .unroll(s.add.x)
      .unroll(s.add.z)
      .never_partition_all();
  in_registers(s.weights, {s.sums, s.add.y}).vectorize(s.j);
}

}  // namespace

Kernel resample_fold(const Spec& spec, Knobs& knobs) {
  const int rows = knobs.get("rows", 4, {8});
  knobs.offer("threads", 256, {128});
  knobs.offer("tile_kb", spec.type(0).bytes() == 2 ? 30 : 44, {14, 20, 30, 44});
  Fold s(spec, rows, knobs.get("lanes", 4, {2, 8}), knobs.get("unroll_x", 2, {4}));

  const Fold::Loops& at = s.store;
  s.result.update()
      .allow_race_conditions()
      .unroll(at.j)
      .unroll(at.block)
      .gpu_threads(at.thread)
      .gpu_blocks(at.tile)
      .never_partition_all();
  LoopLevel item(s.result, at.item);
  in_registers(s.column, item);
  for (Gather* gather : {&s.vertical, &s.horizontal}) {
    if (!gather->defined()) continue;
    accumulate_at(*gather, item, {{s.j, Fold::kBlock}, {s.block, rows / Fold::kBlock}});
    item = LoopLevel(gather->sum, gather->tap.x);
  }

  const LoopLevel block(s.result, at.tile);
  in_every_thread(s.origin, s.frame, block);
  share_sources(s, spec.form.taps, block);
  fold_rows(s, block);
  return with_tile_passes(s.result, s.in, s.add.y, /*stages_first=*/true);
}

}  // namespace halokern::gen::cuda
