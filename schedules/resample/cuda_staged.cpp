// A block takes one tile and keeps its intermediates in shared memory. The tile and the number of
// threads are chosen at run time, so each stage deals a flat list of items out to the threads.
#include "generators/resample/staged.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

// Returns the loop whose body is one item.
LoopLevel deal_to_threads(Func f, const std::vector<Var>& loops, const Expr& threads) {
  Var iteration("iteration"), thread("thread");
  f.split(fuse_all(f, loops), iteration, thread, threads, kGuard)
      .reorder(iteration, thread)
      .gpu_threads(thread)
      .never_partition_all();
  return {f, iteration};
}

// Returns the loop over the items of the result.
LoopLevel store_tiles(Staged& s) {
  const auto& at = s.store;
  Stage store = s.result.update();
  store.vectorize(at.lane).unroll(at.j).unroll(at.plane).unroll(at.c).never_partition_all();
  store.gpu_threads(at.y).gpu_blocks(at.tile);
  return {s.result, at.x};
}

Func share(Staged& s, Func f) {
  return f.compute_at(s.result, s.store.tile)
      .store_in(MemoryType::GPUShared)
      .bound(s.plane, 0, s.tile_c * s.blocking.planes);
}

// The rows of a block lie side by side, so one wide load serves a tap for all of them.
Func share_rows(Staged& s, const Expr& blocks) {
  return share(s, s.rows)
      .reorder_storage(s.j, s.i)
      .bound(s.i, 0, s.span_x * s.blocking.source_lanes)
      .bound(s.j, 0, s.blocking.rows)
      .bound(s.block, 0, blocks)
      .reorder(s.j, s.i)
      .vectorize(s.j);
}

// Rows that have lost their alignment move one element a thread, and share weights across planes.
int choose_planes(const Spec& spec, Knobs& knobs) {
  const bool aligned = spec.form.layout == Layout::Aligned;
  const int axes = spec.form.axis_count();
  if (aligned || axes == 1) return 1;
  return knobs.get("planes",
                   spec.form.layout == Layout::Compensated || spec.type(0).bytes() == 8 ? 1 : 4,
                   {1, 2, 4});
}

Kernel finish(const Staged& s, bool skews) {
  Kernel kernel{s.result,
                s.in,
                {resolve_register_indices(), divide_by_multiplying(), widen_accesses(),
                 drop_idle_barriers()}};
  if (skews) kernel.passes.push_back(skew_shared_memory());
  return kernel;
}

}  // namespace

Kernel resample_expand(const Spec& spec, Knobs& knobs) {
  const bool aligned = spec.form.layout == Layout::Aligned;
  const int axes = spec.form.axis_count();
  Staged::Blocking b;
  b.deals_items = true;
  b.target_lanes = aligned ? knobs.get("lanes", 4, {8}) : 1;
  b.planes = choose_planes(spec, knobs);
  b.group = knobs.get("group", 4, {2, 8});
  b.rows = knobs.get("rows", 8, {4});
  b.unroll_x = knobs.get("unroll_x", 2, {1, 4});
  b.unroll_y = axes == 1 ? 1 : knobs.get("unroll_y", 1, {2});
  b.unroll_z = knobs.fix("unroll_z", 2);
  knobs.offer("threads", 128, {64, 256});
  knobs.offer("tile_width", 128 / std::min(b.planes, 2), {32, 64, 128, 256, 512, 1024});
  // Unaligned tiles share sectors of memory with their neighbours, and run faster when they are
  // short.
  const int task_size = aligned || axes == 1 ? 16384 : spec.type(0).bytes() > 2 ? 4096 : 8192;
  knobs.offer("task_size", task_size, {2048, 4096, 8192, 16384, 32768});
  knobs.offer("tile_kb", 16, {6, 8, 12, 24, 32, 44});
  Staged s(spec, Staged::Order::Expand, sum_for(spec), b);

  const LoopLevel item = store_tiles(s);
  if (s.vertical.defined()) {
    accumulate_at(s.vertical, item, {{s.x, b.target_lanes}, {s.j, b.group}, {s.plane, b.planes}});
    load_weights_together(s.vertical, s.j);
  }

  // A thread keeps to one column, so it finds that column's sources once.
  share(s, s.stage)
      .bound(s.x, 0, s.tile_x * b.target_lanes)
      .bound(s.row, 0, s.span_y * b.rows)
      .split(s.row, s.block, s.j, b.rows)
      .reorder(s.j, s.block, s.x, s.plane)
      .unroll(s.j);
  deal_to_threads(s.stage, {s.x, s.plane}, s.threads);
  accumulate_at(s.horizontal, {s.stage, s.block}, {{s.j, b.rows}});

  Var column("column");  // a loop of one iteration, inside which the column is a single known value
  share_rows(s, s.span_y).split(s.i, s.i, column, 1);
  deal_to_threads(s.rows, {s.i, s.block, s.plane}, s.threads);
  if (s.depth.defined()) accumulate_at(s.depth, {s.rows, column}, {{s.j, b.rows}});
  return finish(s, knobs.get("skew", 0, {1}) != 0);
}

Kernel resample_shrink(const Spec& spec, Knobs& knobs) {
  const bool aligned = spec.form.layout == Layout::Aligned;
  const int axes = spec.form.axis_count();
  Staged::Blocking b;
  b.deals_items = true;
  b.source_lanes = aligned ? knobs.get("lanes", std::min(8, 16 / spec.type(0).bytes()), {4}) : 1;
  b.planes = choose_planes(spec, knobs);
  b.group = b.rows = knobs.fix("rows", knobs.get("group", aligned || axes == 1 ? 4 : 2, {2, 4}));
  b.unroll_x = knobs.get("unroll_x", 2, {1, 4});
  b.unroll_y = knobs.get("unroll_y", axes == 3 ? 1 : 2, {1, 2, 4});
  b.unroll_z = knobs.get("unroll_z", 2, {4});
  knobs.offer("threads", 128, {64, 256});
  knobs.offer("tile_width", 1024 / b.planes, {128, 256, 512, 1024, 2048});
  knobs.offer("tile_kb", 20, {4, 6, 10, 14, 32, 44});
  Staged s(spec, Staged::Order::Shrink, sum_for(spec), b);

  accumulate_at(s.horizontal, store_tiles(s), {{s.j, b.rows}, {s.plane, b.planes}});

  Var lane("lane"), layer("layer");
  share_rows(s, s.tile_y)
      .split(s.i, s.i, lane, b.source_lanes)
      .split(s.plane, s.plane, layer, b.planes)
      .reorder(lane, layer, s.i, s.block, s.plane)
      .unroll(lane)
      .unroll(layer);
  const LoopLevel item = deal_to_threads(s.rows, {s.i, s.block, s.plane}, s.threads);
  if (s.vertical.defined()) {
    accumulate_at(s.vertical, item, {{s.i, b.source_lanes}, {s.j, b.rows}, {s.plane, b.planes}});
    load_weights_together(s.vertical, s.j);
  } else {
    s.loaded.compute_at(item).store_in(MemoryType::Stack).vectorize(s.i).unroll(s.j);
  }
  if (s.depth.defined()) {
    accumulate_at(s.depth, {s.vertical.sum, s.vertical.tap.x},
                  {{s.i, b.source_lanes}, {s.plane, b.planes}});
  }
  return finish(s, knobs.get("skew", 1, {0}) != 0);
}

}  // namespace halokern::gen::cuda
