#include "schedules/norms/schedules.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

constexpr int kThreads = 256;

// A thread moves 16 bytes of its widest operand at once. But a gradient has up to five numbers for
// each lane of the form `channels`, and eight such lanes would leave room for too few threads.
WalkChoices choose_walk(const PassFormula& formula, const Spec& spec, Knobs& knobs, bool adds_up) {
  const int bytes = std::max(spec.type(0).bytes(), spec.type(1).bytes());
  const int widest = 16 / bytes, few = std::min(widest, 4);
  const bool is_crowded = formula.is_gradient && spec.form.layout == Layout::Channels;
  const int lanes = knobs.get("lanes", is_crowded ? few : widest, {few, widest});
  // Sums keep 64 bytes in flight. A map goes backwards, and so finds their end in the cache.
  const int unroll = adds_up && formula.is_gradient ? 32 / (lanes * bytes) : 4;
  return {lanes, knobs.get("unroll_y", unroll, {2, 4, 8}), knobs.fix("threads", kThreads),
          !adds_up};
}

// A block finds its columns' coefficients once, and its threads take them from shared memory.
void prepare_threads(NormPass& pass, const LoopLevel& block, const LoopLevel& thread) {
  const Walk& walk = pass.walk;
  keep_in_registers(walk.start, thread, {});
  if (walk.by_rows) return keep_in_registers(pass.of_thread, thread, {});
  keep_in_registers(pass.of_thread, thread, {{walk.lane, walk.choices.lanes}});
  pass.of_block.compute_at(block)
      .store_in(MemoryType::GPUShared)
      .bound(walk.slot, 0, walk.slots)
      .bound_storage(walk.slot, kThreads)
      .bound_extent(walk.block, 1)
      .gpu_threads(walk.slot);
}

Kernel finish_pass(const Func& result, const Signature& in, int registers = 0) {
  return {result,
          in,
          {resolve_register_indices(), store_in_passing(), load_before_storing(),
           divide_by_multiplying(), widen_accesses(), keep_products_apart(), drop_idle_barriers()},
          false,
          registers};
}

Kernel edges(const PassFormula& formula, const Spec& spec) {
  const Signature in;
  const Walk walk(in, spec, {1, 1, kThreads});
  EdgeMap map(walk, formula.define(walk, in, spec));
  RVar block("block"), thread("thread");
  map.result.update()
      .allow_race_conditions()
      .gpu_tile(map.item, block, thread, kThreads, kGuard)
      .never_partition_all();
  return finish_pass(map.result, in);
}

}  // namespace

// A thread's sums are in registers, and meet in shared memory.
Kernel column_sums(const PassFormula& formula, const Spec& spec, Knobs& knobs) {
  const Signature in;
  const Walk walk(in, spec, choose_walk(formula, spec, knobs, /*adds_up=*/true));
  ColumnSums sums(walk, formula.define(walk, in, spec));
  const int lanes = walk.choices.lanes;
  knobs.offer("steps", 64, {16, 32, 128});
  walk.by_rows ? knobs.offer("rows", 32, {16, 64}) : knobs.offer("tile_width", 128, {64, 256});

  sums.result.bound(walk.slot, 0, walk.slots)
      .gpu_blocks(walk.block)
      .gpu_threads(walk.slot)
      .never_partition_all();
  keep_in_registers(sums.slot_sums, {sums.result, walk.slot}, {});
  const LoopLevel block(sums.result, walk.block), thread(sums.thread_sums, walk.thread);
  sums.thread_sums.compute_at(block)
      .store_in(MemoryType::GPUShared)
      .bound(walk.lane, 0, walk.by_rows ? 1 : lanes)
      .bound(walk.thread, 0, kThreads)
      .bound_extent(walk.block, 1)
      .gpu_threads(walk.thread);
  if (!walk.by_rows) sums.thread_sums.vectorize(walk.lane);
  prepare_threads(sums, block, thread);
  keep_in_registers(sums.lane_sums, thread, {{walk.lane, lanes}});
  keep_in_registers(sums.values, {sums.lane_sums, sums.whole.y},
                    {{walk.lane, lanes}, {sums.turn, walk.choices.unroll}});
  sums.lane_sums.update(0)
      .reorder(walk.lane, sums.whole.x, sums.whole.y)
      .vectorize(walk.lane)
      .unroll(sums.whole.x)
      .never_partition_all();
  sums.lane_sums.update(1).reorder(walk.lane, sums.edge).vectorize(walk.lane).never_partition_all();
  return finish_pass(sums.result, in, knobs.get("registers", 64, {0, 48, 80}));
}

Kernel column_map(const PassFormula& formula, const Spec& spec, Knobs& knobs) {
  if (spec.form.layout == Layout::Unaligned) return edges(formula, spec);
  const Signature in;
  WalkChoices choices = choose_walk(formula, spec, knobs, /*adds_up=*/false);
  const Walk walk(in, spec, choices);
  ColumnMap map(walk, formula.define(walk, in, spec));
  knobs.offer("steps", formula.is_gradient && !walk.by_rows ? 8 : 4, {4, 8, 16, 32});
  walk.by_rows ? knobs.offer("rows", 32, {128, 256}) : knobs.offer("tile_width", 256, {64, 128});

  map.result.update()
      .allow_race_conditions()
      .gpu_blocks(map.each_block)
      .gpu_threads(map.each_thread)
      .unroll(map.each_turn)
      .vectorize(map.each_lane)
      .never_partition_all();
  prepare_threads(map, {map.result, map.each_block}, {map.result, map.each_thread});
  keep_in_registers(map.values, {map.result, map.each_batch},
                    {{walk.lane, choices.lanes}, {map.turn, choices.unroll}});
  return finish_pass(map.result, in, knobs.get("registers", 0, {48, 64, 80}));
}

// A block takes a group, unless there is nothing to add up.
Kernel per_group(GroupFormula formula, const Spec& spec, Knobs& knobs) {
  PerGroup g(/*has_teams=*/true, knobs.fix("unroll_y", 4));
  formula(g, spec);
  Var block("block"), thread("thread");
  g.result.gpu_tile(g.group, block, thread, g.shares.defined() ? 1 : kThreads, kGuard)
      .never_partition_all();
  if (!g.shares.defined()) return finish_pass(g.result, g.in);

  const int most = knobs.fix("threads", 512);
  for (Func f : {g.shares.in(), g.bundles.in()})
    f.compute_at(g.result, block).store_in(MemoryType::GPUShared).bound_extent(g.group, 1);
  g.shares.in().bound(g.member, 0, g.team).bound_storage(g.member, most).gpu_threads(g.member);
  g.bundles.in().gpu_threads(g.member);
  keep_in_registers(g.shares, {g.shares.in(), g.member}, {});
  keep_in_registers(g.bundles, {g.bundles.in(), g.member}, {});
  g.shares.update().unroll(g.step.x).never_partition_all();
  return finish_pass(g.result, g.in);
}

}  // namespace halokern::gen::cuda
