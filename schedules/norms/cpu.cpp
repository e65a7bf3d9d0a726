#include "schedules/norms/schedules.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

// A block is a tile of some rows, which it reads in order. Its coefficients and its sums stay in
// the cache, or in the form `rows` in registers.
constexpr int kWidestTile = 2048;

WalkChoices choose_walk(const Spec& spec, Knobs& knobs) {
  const bool is_wide = spec.target.has_feature(Target::AVX2) && spec.type(0).bytes() < 8;
  const int lanes = knobs.get("lanes", is_wide ? 32 : 8, {16});
  knobs.offer("steps", 256, {128, 512});
  knobs.offer("tile_width", kWidestTile, {kWidestTile / 4, kWidestTile / 2});
  knobs.offer("task_size", 65536, {16384, 32768, 131072, 262144});
  return {lanes, 1, 0};
}

void keep_for_block(Func f, const LoopLevel& block, const Var& along, int most) {
  f.compute_at(block).store_in(MemoryType::Stack).bound_extent(f.args().back(), 1);
  f.bound_storage(along, most).never_partition_all();
}

int most_threads(const Walk& walk) { return walk.by_rows ? 1 : kWidestTile / walk.choices.lanes; }

void prepare_block(NormPass& pass, const LoopLevel& block) {
  const Walk& walk = pass.walk;
  keep_for_block(walk.start, block, walk.thread, most_threads(walk));
  keep_for_block(pass.of_block, block, walk.slot, walk.by_rows ? 1 : kWidestTile);
  Func(walk.start).bound(walk.thread, 0, walk.threads);
  pass.of_block.bound(walk.slot, 0, walk.slots);
  if (!walk.by_rows) pass.of_block.vectorize(walk.slot, 8, TailStrategy::RoundUp);
}

}  // namespace

Kernel column_sums(const PassFormula& formula, const Spec& spec, Knobs& knobs) {
  const Signature in;
  const Walk walk(in, spec, choose_walk(spec, knobs));
  ColumnSums sums(walk, formula.define(walk, in, spec));
  const int lanes = walk.choices.lanes;

  Var task("task");
  sums.result.bound(walk.slot, 0, walk.slots)
      .split(walk.block, task, walk.block, walk.blocks_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  const LoopLevel block(sums.result, walk.block);
  prepare_block(sums, block);
  keep_for_block(sums.lane_sums, block, walk.thread, most_threads(walk));
  sums.lane_sums.bound(walk.lane, 0, lanes)
      .bound(walk.thread, 0, walk.threads)
      .vectorize(walk.lane);
  sums.lane_sums.update(0)
      .reorder(walk.lane, walk.thread, sums.whole.x, sums.whole.y)
      .vectorize(walk.lane)
      .never_partition_all();
  sums.lane_sums.update(1)
      .reorder(walk.lane, walk.thread, sums.edge)
      .vectorize(walk.lane)
      .never_partition_all();
  return {sums.result, in, {store_in_passing(), prefetch_ahead({}), divide_by_multiplying()}};
}

Kernel column_map(const PassFormula& formula, const Spec& spec, Knobs& knobs) {
  const Signature in;
  const Walk walk(in, spec, choose_walk(spec, knobs));
  ColumnMap map(walk, formula.define(walk, in, spec));

  RVar task("task"), block("block");
  map.result.update()
      .allow_race_conditions()
      .split(map.each_block, task, block, walk.blocks_per_task, kGuard)
      .parallel(task)
      .vectorize(map.each_lane)
      .never_partition_all();
  prepare_block(map, {map.result, block});
  const Outputs streamed =
      spec.target.has_feature(Target::AVX) ? map.result.output_buffers() : Outputs();
  return {map.result,
          in,
          {load_before_storing(), prefetch_ahead(streamed), divide_by_multiplying(),
           stream_stores(streamed)}};
}

Kernel per_group(GroupFormula formula, const Spec& spec, Knobs& knobs) {
  PerGroup g(/*has_teams=*/false, 1);
  formula(g, spec);
  knobs.offer("task_size", 4096, {});
  Var task("task");
  g.result.split(g.group, task, g.group, g.groups_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  if (g.shares.defined()) {
    keep_in_registers(g.shares, {g.result, g.group}, {});
    g.shares.update().never_partition_all();
  }
  return {g.result, g.in, {load_before_storing(), divide_by_multiplying()}};
}

}  // namespace halokern::gen::cpu
