#include "schedules/pointwise/schedules.h"

#include "generators/pointwise/sum.h"
#include "schedules/core/cuda.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

// A thread moves 16 bytes of its widest operand at once, or a whole block of random words.
int choose_lanes(const Map& map, Knobs& knobs) {
  int lanes = 1;
  if (!map.strided() && map.fixed_lanes > 0) {
    lanes = map.fixed_lanes;
  } else if (!map.strided()) {
    const int widest = std::max(16 / map.widest_stream_bytes(), map.draws_by_blocks() ? 4 : 1);
    lanes = knobs.get("lanes", widest, {2 * widest});
  }
  map.align_rows(knobs.fix("alignment", lanes));
  return knobs.fix("lanes", lanes);
}

void draw_at(Map& map, const LoopLevel& thread, const LoopLevel& vector, int lanes) {
  if (map.random_state.defined()) map.random_state.compute_at(thread);
  if (!map.draws_by_blocks()) return;
  map.random_words.compute_at(vector).bound_extent(map.x, lanes).unroll(map.x);
  map.random_blocks.compute_at(vector).bound_extent(map.x, lanes / 4).unroll(map.x);
}

Kernel finish(const Map& map, const Func& result) {
  return {result,
          map.in,
          {resolve_register_indices(), load_before_storing(), divide_by_multiplying(),
           widen_accesses(), keep_products_apart(), drop_idle_barriers()}};
}

// A block draws the words of its run into shared memory, and then maps the run.
Kernel schedule_runs(Map& map, Func result, int lanes) {
  Var run("run"), step("step"), thread("thread"), lane("lane");
  result.bound(map.y, 0, 1)
      .bound(map.z, 0, 1)
      .split(map.x, map.x, lane, lanes, kGuard)
      .split(map.x, run, map.x, map.choices.run / lanes, kGuard)
      .split(map.x, step, thread, map.choices.blocks_at_once)
      .reorder(lane, step, thread, run)
      .vectorize(lane)
      .unroll(step)
      .gpu_threads(thread)
      .gpu_blocks(run)
      .never_partition_all();

  Func words = map.random_words;
  words.compute_at(result, run)
      .store_in(MemoryType::GPUShared)
      .bound(words.args()[0], 0, map.choices.run + map.choices.blocks_at_once)
      .bound_extent(words.args()[1], 1)
      .align_storage(words.args()[0], lanes);
  const RDom& at = map.drawn;
  words.update().allow_race_conditions().unroll(at.x).gpu_threads(at.z).never_partition_all();
  map.random_state.compute_at(words, at.z);
  map.random_blocks.compute_at(words, at.y);
  return finish(map, result);
}

}  // namespace

// One vector a thread, in one flat grid. The last vector of a row is guarded, not shifted inwards:
// an element that is computed twice is wrong in place.
Kernel schedule_map(Map& map, Knobs& knobs) {
  const bool spreads = map.spec.form.layout == Layout::Strided && !map.random_state.defined() &&
                       map.spec.type(0).bytes() < 8;
  Func result = map.store(/*overshoots=*/spreads);
  const int lanes = choose_lanes(map, knobs);
  if (map.drawn.defined()) return schedule_runs(map, result, lanes);
  const int threads = knobs.get("threads", 256, {64, 128, 512});
  if (map.tiled()) return finish(map, schedule_tiles({result, map.sources}, threads));
  if (spreads) {
    spread_over_threads(result, fuse_all(result, map.axes()), threads, 4);
    return finish(map, result);
  }

  Var item("item"), lane("lane"), part("part"), block("block"), thread("thread");
  result.split(map.x, item, lane, lanes, kGuard).vectorize(lane);
  // A single element is too little to pay for the keys of its random draw, so a thread takes one
  // from each quarter of the rows. Neighbouring rows would have a warp write parts of sectors.
  if (map.strided() && map.random_state.defined()) {
    Expr rows = result.output_buffers().front().dim(1).extent();
    result.split(map.y, part, map.y, (rows + 3) / 4, kGuard).reorder(lane, part, item, map.y);
  }
  result.fuse(item, map.y, item)
      .fuse(item, map.z, item)
      .gpu_tile(item, block, thread, threads, kGuard)
      .never_partition_all();

  draw_at(map, {result, thread}, {result, thread}, lanes);
  return finish(map, result);
}

// One byte of the mask a thread.
Kernel schedule_masked_map(Map& map, MaskedMap& m, Knobs& knobs) {
  map.fixed_lanes = m.format.lanes;
  choose_lanes(map, knobs);
  knobs.fix("segment", m.format.parts * m.format.lanes);

  RVar block("block"), thread("thread");
  Stage store = m.result.update(), load = m.held.update();
  store.gpu_tile(m.store.z, block, thread, knobs.get("threads", 256, {64, 128, 512}), kGuard)
      .unroll(m.store.y)
      .never_partition_all();
  m.packed.compute_at(m.result, thread).bound(m.lane, 0, 1);
  m.held.compute_at(m.result, thread).store_in(MemoryType::Stack).unroll(m.lane).unroll(m.part);
  load.unroll(m.load.y).allow_race_conditions().never_partition_all();
  map.strided() ? load.unroll(m.load.x) : load.vectorize(m.load.x);
  map.strided() ? store.unroll(m.store.x) : store.vectorize(m.store.x);

  draw_at(map, {m.result, thread}, {m.held, m.load.y}, m.format.lanes);
  return finish(map, m.result);
}

// A block sums one chunk: an accumulator a thread in registers, then the tree in shared memory.
Kernel schedule_sum(Map& map, Knobs& knobs) {
  const int lanes = choose_lanes(map, knobs);
  Sum sum(map, lanes, knobs.get("threads", 256, {128, 512}));
  knobs.offer("steps", 8, {2, 4, 16});

  Var block("block"), thread("thread");
  sum.result.gpu_tile(sum.chunk, block, thread, 1);
  sum.bundle_sums.compute_at(sum.result, block).gpu_threads(sum.bundle);
  sum.accumulator_sums.compute_at(sum.result, block).gpu_threads(sum.accumulator);
  sum.lane_sums.compute_at(sum.accumulator_sums, sum.accumulator).vectorize(sum.lane);
  sum.lane_sums.update().reorder(sum.lane, sum.step).vectorize(sum.lane).never_partition_all();
  return finish(map, sum.result);
}

}  // namespace halokern::gen::cuda
