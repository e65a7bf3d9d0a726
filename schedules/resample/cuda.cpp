// The resampling kernels that need no shared memory: one item a thread, in one flat grid.
#include "generators/resample/nearest.h"
#include "generators/resample/tables.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

// Returns the loop whose body is one item.
LoopLevel one_item_a_thread(Func f, const std::vector<Var>& loops, const Expr& threads) {
  Var block("block"), thread("thread");
  f.gpu_tile(fuse_all(f, loops), block, thread, threads, kGuard).never_partition_all();
  return {f, thread};
}

// A table is mostly small, and then latency is all that counts: every entry gets a thread, in small
// blocks. A long one would be bound by the starting of those.
Kernel schedule_tables(Tables tables) {
  Var target("target");  // a loop of one iteration, inside which the target is a single known value
  tables.result.split(tables.o, tables.o, target, 1);
  Expr is_long = tables.result.output_buffer().dim(0).extent() > 1 << 15;
  one_item_a_thread(tables.result, {tables.o, tables.row, tables.axis}, select(is_long, 256, 64));
  tables.per_target.compute_at(tables.result, target);
  if (tables.own_total.defined()) {
    RVar tap = tables.own_total.rvars().front(), together("together");
    tables.own_total.compute_at(tables.result, target)
        .update()
        .split(tap, tap, together, 4, kGuard)
        .unroll(together)
        .never_partition_all();
  }
  return {tables.result,
          tables.in,
          {resolve_register_indices(), divide_by_multiplying(), keep_products_apart()}};
}

}  // namespace

Kernel resample_totals(const Spec& spec, Knobs& /*knobs*/) {
  return schedule_tables(Tables::of_totals(spec));
}

Kernel resample_tables(const Spec& spec, Knobs& /*knobs*/) {
  return schedule_tables(Tables::of_weights(spec, /*entry_by_entry=*/true));
}

// A thread takes a vector of channels for a small block of pixels, which share their loads.
Kernel resample_direct(const Spec& spec, Knobs& knobs) {
  const bool aligned = spec.form.layout == Layout::Aligned;
  const bool strided = spec.form.layout == Layout::Strided;
  const int widest = std::min(8, 16 / spec.type(0).bytes());
  const int lanes = aligned ? knobs.get("lanes", widest, {4}) : 1;
  const int group_x = strided ? 1 : knobs.get("group_x", 2, {1, 4});
  const int group_y = strided ? 1 : knobs.get("group", 2, {1, 4});
  // Single channels are too little to pay for the weights, so several images share them.
  const int images = aligned || strided ? 1 : knobs.get("planes", 2, {1, 4});
  Direct d(spec, sum_for(spec), lanes, group_x, group_y, images,
           strided ? 1 : knobs.get("unroll_x", 3, {1, 2, 4, 5}));

  Var lane("lane"), xi("xi"), yi("yi"), image("image");
  d.result.split(d.c, d.c, lane, lanes, TailStrategy::RoundUp)
      .tile(d.x, d.y, xi, yi, group_x, group_y, kGuard)
      .split(d.n, d.n, image, images, kGuard)
      .reorder(lane, xi, yi, image, d.c, d.x, d.y, d.z)
      .vectorize(lane)
      .unroll(xi)
      .unroll(yi)
      .unroll(image);
  accumulate_at(d, one_item_a_thread(d.result, {d.c, d.x, d.y, d.z, d.n},
                                     knobs.get("threads", 128, {64, 256})));
  load_weights_together(d.horizontal, d.x);
  load_weights_together(d.vertical, d.y);
  return {d.result,
          d.in,
          {resolve_register_indices(), divide_by_multiplying(), widen_accesses()},
          /*wide_offsets=*/strided};
}

// A thread fetches several vectors before it stores the first, to keep enough loads in flight.
Kernel resample_nearest(const Spec& spec, Knobs& knobs) {
  const bool aligned =
      spec.form.layout == Layout::AlignedRows || spec.form.layout == Layout::AlignedChannels;
  const bool along_rows = Nearest::runs_along_rows(spec);
  const int widest = std::min(8, 16 / spec.type(0).bytes());
  const int lanes = aligned ? knobs.get("lanes", widest, {widest / 2}) : 1;
  const int rows = spec.form.axes == 1 ? knobs.fix("rows", 1) : knobs.get("rows", 2, {1, 4, 8});
  // Along rows the indices cost more than the copy, and planes share them.
  const int depth = along_rows ? knobs.get("planes", aligned ? 2 : 8, {1, 2, 4, 8}) : 2;
  Nearest k(spec, lanes);

  const Var second = along_rows ? k.d3 : k.d2;
  Var lane("lane"), row("row"), layer("layer");
  k.result.split(k.d0, k.d0, lane, lanes, TailStrategy::RoundUp)
      .split(k.d1, k.d1, row, rows, kGuard)
      .split(second, second, layer, depth, kGuard)
      .reorder(lane, row, layer, k.d0, k.d1, k.d2, k.d3)
      .vectorize(lane)
      .unroll(row)
      .unroll(layer);
  const LoopLevel item = one_item_a_thread(k.result, {k.d0, k.d1, k.d2, k.d3, k.n},
                                           knobs.get("threads", 128, {64, 256}));
  k.gathered.compute_at(item)
      .store_in(MemoryType::Stack)
      .vectorize(k.d0)
      .unroll(k.d1)
      .unroll(second);
  if (along_rows && spec.form.filter != nullptr) {
    k.source_column.compute_at(item).store_in(MemoryType::Stack).bound_extent(k.d0, lanes);
    k.source_column.vectorize(k.d0);
  }
  k.gathered.bound_extent(k.d0, lanes).bound_extent(k.d1, rows).bound_extent(second, depth);
  return {k.result,
          k.in,
          {resolve_register_indices(), divide_by_multiplying(), widen_accesses()},
          /*wide_offsets=*/spec.form.layout == Layout::Strided};
}

}  // namespace halokern::gen::cuda
