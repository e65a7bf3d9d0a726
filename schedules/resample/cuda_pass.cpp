// The passes along one axis, in one flat grid. Neighbouring threads take neighbouring lines in the
// forms `channels`, `aligned` and `unaligned`, outputs in `strided`, and taps in `rows`.
#include "generators/resample/pass.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

Kernel finish(const AxisPass& p) {
  return {
      p.result, p.in, {resolve_register_indices(), divide_by_multiplying(), drop_idle_barriers()}};
}

Kernel gather_lines(const Spec& spec, Knobs& knobs) {
  const bool is_aligned = spec.form.layout == Layout::Aligned;
  const int widest = 16 / std::min(spec.type(0).bytes(), spec.type(1).bytes());
  const int lanes = knobs.fix("lanes", is_aligned ? widest : 4);
  LinesPass p(spec, lanes, knobs.fix("group", 2), knobs.fix("unroll_x", 4));

  RVar block("block"), thread("thread");
  Stage store = p.pass.result.update().allow_race_conditions();
  is_aligned ? store.vectorize(p.store.x) : store.unroll(p.store.x);
  store.unroll(p.store.y).gpu_tile(p.store.z, block, thread, 128, kGuard).never_partition_all();
  accumulate_at(*p.gather, {p.pass.result, thread}, {{p.lane, lanes}, {p.member, p.gather->group}});
  load_weights_together(*p.gather, p.member);
  keep_in_registers(p.place, {p.pass.result, thread}, {});
  keep_in_registers(p.loaded, {p.gather->sum, p.gather->tap.y},
                    {{p.lane, lanes}, {p.tap, p.gather->unroll}});
  Kernel kernel{p.pass.result,
                p.pass.in,
                {resolve_register_indices(), compute_on_the_host(), divide_by_multiplying(),
                 widen_accesses()}};
  kernel.registers = knobs.fix("registers", 80);  // enough to start all of a run's loads at once
  return kernel;
}

}  // namespace

Kernel resample_gather(const Spec& spec, Knobs& knobs) {
  if (spec.form.layout == Layout::Aligned || spec.form.layout == Layout::Unaligned)
    return gather_lines(spec, knobs);
  const int lanes = knobs.fix("lanes", AxisPass::lanes_of(spec.form));
  // Several taps are in flight at once.
  const int unroll =
      spec.form.filter == nullptr
          ? 4
          : (AxisPass::is_area(spec.form) ? 4 : 2) * (spec.form.layout == Layout::Strided ? 1 : 2);
  AxisPass p = AxisPass::gather(spec, unroll);
  Var block("block"), thread("thread");
  LoopLevel level(p.result, thread);
  if (lanes == 1) {
    std::vector<Var> loops = {p.line, p.o, p.m, p.n};
    if (spec.form.layout == Layout::Strided) std::swap(loops[0], loops[1]);
    p.result.reorder(loops[0], loops[1]);
    p.result.gpu_tile(fuse_exactly(p.result, loops), block, thread, 128, kGuard);
  } else {
    // The lanes of a window meet in shared memory. With few lines, a block takes several outputs.
    Expr lines = p.result.output_buffer().dim(0).extent();
    Expr across = select(lines >= 8, 8, lines >= 4, 4, lines >= 2, 2, 1), along = 8 / across;
    Var once("once"), output("output");
    p.result.tile(p.line, p.o, thread, output, across, along, kGuard)
        .split(thread, thread, once, 1)
        .gpu_threads(once, thread, output);
    const Var windows = fuse_exactly(p.result, {p.line, p.o, p.m, p.n});
    p.result.gpu_blocks(windows);
    Func lane_sums = p.sums.in();
    lane_sums.compute_at(p.result, windows)
        .bound_extent(p.line, across)
        .bound_extent(p.o, along)
        .gpu_threads(p.lane, p.line, p.o);
    level = LoopLevel(lane_sums, p.lane);
  }
  p.result.never_partition_all();
  keep_in_registers(p.sums, level, {});
  p.sums.update().unroll(p.tap.x).never_partition_all();
  return finish(p);
}

// A thread takes a few taps, which share the finding of their window.
Kernel resample_scatter(const Spec& spec, Knobs& knobs) {
  knobs.fix("lanes", AxisPass::lanes_of(spec.form));
  AxisPass p = AxisPass::scatter(spec, /*run=*/AxisPass::is_area(spec.form) ? 8 : 2);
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
