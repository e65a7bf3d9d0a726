// The passes along one axis, in one flat grid. Neighbouring threads take neighbouring lines in the
// form `channels`, outputs in `strided`, and taps in `rows`.
#include "generators/resample/pass.h"

#include "schedules/loops.h"
#include "schedules/resample.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

Kernel finish(const AxisPass& p) {
  return {p.result,
          p.in.arguments(),
          {resolve_register_indices(), divide_by_multiplying(), drop_idle_barriers()},
          /*wide_offsets=*/true};
}

}  // namespace

Kernel schedule_gather(const Spec& spec, Knobs& knobs) {
  const int lanes = knobs.fix("lanes", AxisPass::lanes_of(spec.form));
  // Several taps are in flight at once.
  AxisPass p = AxisPass::gather(spec, /*unroll=*/spec.form.filter != nullptr ? 4 : 2);
  Var block("block"), thread("thread");
  LoopLevel level(p.result, thread);
  if (lanes == 1) {
    std::vector<Var> loops = {p.line, p.o, p.m, p.n};
    if (spec.form.layout == Layout::Strided) std::swap(loops[0], loops[1]);
    p.result.reorder(loops[0], loops[1]);
    p.result.gpu_tile(fuse_exactly(p.result, loops), block, thread, 128, kGuard);
  } else {
    // The lanes of a window meet in shared memory.
    p.result.split(p.line, p.line, thread, 128 / lanes, kGuard).gpu_threads(thread);
    const Var windows = fuse_exactly(p.result, {p.line, p.o, p.m, p.n});
    p.result.gpu_blocks(windows);
    Func lane_sums = p.sums.in();
    lane_sums.compute_at(p.result, windows)
        .bound_storage(p.line, 128 / lanes)
        .gpu_threads(p.lane, p.line);
    level = LoopLevel(lane_sums, p.lane);
  }
  p.result.never_partition_all();
  keep_in_registers(p.sums, level, {});
  p.sums.update().unroll(p.tap.x).never_partition_all();
  return finish(p);
}

// A thread takes a few taps, which share the finding of their window.
Kernel schedule_scatter(const Spec& spec, Knobs& knobs) {
  knobs.fix("lanes", AxisPass::lanes_of(spec.form));
  AxisPass p = AxisPass::scatter(spec, /*run=*/spec.form.filter != nullptr ? 8 : 1);
  std::vector<VarOrRVar> loops = {p.tap.x, p.tap.y, p.tap.z, p.tap.w, p.line, p.m, p.n};
  if (spec.form.layout == Layout::Channels)
    std::rotate(loops.begin() + 1, loops.begin() + 4, loops.begin() + 5);

  RVar item("item"), block("block"), thread("thread");
  Stage store = p.result.update();
  store.allow_race_conditions().reorder(loops).fuse(loops[1], loops[2], item);
  for (size_t i = 3; i < loops.size(); ++i) store.fuse(item, loops[i], item);
  store.gpu_tile(item, block, thread, 128, kGuard).never_partition_all();
  return finish(p);
}

}  // namespace halokern::gen::cuda
