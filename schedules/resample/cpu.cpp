// The resampling kernels that need no intermediate. A task takes a few target rows.
#include "schedules/resample/cpu.h"
#include "generators/resample/nearest.h"
#include "generators/resample/tables.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

void split_into_tasks(Func f, const std::vector<Var>& loops, const Expr& rows_per_task) {
  Var task("task"), row("row");
  f.split(fuse_all(f, loops), task, row, rows_per_task, kGuard)
      .parallel(task)
      .never_partition({task, row});
}

std::array<int, 4> block_along_rows(const Spec& spec, bool collects, Knobs& knobs) {
  const Form& form = spec.form;
  const bool has_halo = form.axes > 1 && form.filter->radius > 0;
  const int rows = has_halo && form.factor == 2 ? 4 : has_halo && form.factor == 4 ? 2 : 1;
  // Short turns between two rows of 512 bytes mislead the prefetcher of AMD's Zen 5.
  const bool sums_pairs_of_rows =
      collects && !has_halo && form.axes == 2 && spec.target.has_feature(Target::AVX512);
  return {1, knobs.get("lanes", sums_pairs_of_rows ? 64 : 32, {16, 32, 64}) / form.factor,
          knobs.get("rows", rows, {1, 2, 4}), form.axes == 3 ? knobs.get("planes", 2, {1}) : 1};
}

std::array<int, 4> block_of_pixels(Knobs& knobs) {
  return {knobs.get("lanes", 16, {8, 32}), knobs.get("group_x", 1, {2}),
          knobs.get("rows", 2, {1, 4}), 1};
}

Kernel schedule_tables(const Spec& spec, Tables tables) {
  const int lanes = spec.target.natural_vector_size<int>();
  Var task("task"), lane("lane");
  // Vectors come first, so that a short task ends at its last one, not after many masked ones.
  tables.result.split(tables.o, tables.o, lane, lanes, TailStrategy::RoundUp)
      .split(tables.o, task, tables.o, 1024 / lanes, kGuard)
      .reorder(lane, tables.row, tables.o, task)
      .vectorize(lane)
      .parallel(task)
      .never_partition_all();
  tables.result.bound(tables.axis, 0, 1);
  if (tables.is_forward.defined()) tables.result.specialize(tables.is_forward);
  tables.per_target.compute_at(tables.result, tables.o)
      .bound_extent(tables.o, lanes)
      .vectorize(tables.o);
  for (int i = 0; i < tables.per_target.num_update_definitions(); ++i) {
    tables.per_target.update(i).vectorize(tables.o);
  }
  return {tables.result, tables.in, {}};
}

// Along rows, a pass shuffles whole vectors where the staged kernels transpose.
Kernel schedule_periodic(const Spec& spec, Periodic::Direction direction, Knobs& knobs) {
  knobs.offer("task_size", 65536, {16384, 262144});
  const Form& form = spec.form;
  const bool along_rows = !form.runs_along_channels();
  const bool collects = direction == Periodic::Direction::Collect;
  const std::array block =
      along_rows ? block_along_rows(spec, collects, knobs) : block_of_pixels(knobs);
  Periodic p(spec, direction, {block, /*is_aligned=*/!along_rows, /*sweeps_channels=*/!along_rows});
  RVar task("task"), item("item"), vector("vector");
  Stage store = p.result.update();
  store.split(p.store[4], task, item, p.items_per_task, kGuard).parallel(task);
  if (!along_rows) {
    store.split(p.store[0], vector, p.store[0], block[0])
        .reorder(p.store[0], p.store[1], p.store[2], p.store[3], vector);
  }
  store.never_partition_all();
  unroll_item_at(p, {p.result, along_rows ? item : vector}, along_rows ? 1 : 0,
                 /*computes_vectors=*/true);
  Kernel kernel{p.result, p.in, {shuffle_registers()}};
  if (along_rows && collects) kernel.passes.push_back(prefetch_past_each_load(p.source));
  kernel.passes.insert(kernel.passes.end(),
                       {divide_by_multiplying(),
                        stream_stores(worth_streaming(spec, p.result, form.filter->radius == 0))});
  return kernel;
}

}  // namespace

Kernel resample_totals(const Spec& spec, Knobs& /*knobs*/) {
  return schedule_tables(spec, Tables::of_totals(spec));
}

Kernel resample_tables(const Spec& spec, Knobs& /*knobs*/) {
  return schedule_tables(spec, Tables::of_weights(spec, /*entry_by_entry=*/false));
}

// The wrapper sends only images with at least one vector of channels.
Kernel resample_direct(const Spec& spec, Knobs& knobs) {
  const bool strided = spec.form.layout == Layout::Strided;
  const int native = spec.target.natural_vector_size(spec.compute_type());
  const int lanes = strided ? 1 : knobs.get("lanes", 2 * native, {native, 4 * native});
  const int group_x = strided ? 1 : knobs.get("group_x", 2, {1, 4});
  const int group_y = strided ? 1 : knobs.get("group", 2, {1, 4});
  knobs.offer("task_size", 32768, {8192, 131072});
  Direct d(spec, sum_for(spec), lanes, group_x, group_y, /*images=*/1, /*unroll=*/1);

  Var lane("lane"), xi("xi"), yi("yi");
  d.result.split(d.c, d.c, lane, lanes, kShiftInwards)
      .tile(d.x, d.y, xi, yi, group_x, group_y, kGuard)
      .reorder(lane, xi, yi, d.c, d.x, d.y)
      .vectorize(lane)
      .unroll(xi)
      .unroll(yi)
      .never_partition_all();
  split_into_tasks(d.result, {d.y, d.z, d.n}, d.rows_per_task);
  accumulate_at(d, {d.result, d.c});
  // Under the branch on its weight, each tap would load this anew.
  keep_in_registers(d.corner, {d.result, d.x}, {});

  return {d.result,
          d.in,
          {divide_by_multiplying(), stream_stores(worth_streaming(spec, d.result))},
          /*wide_offsets=*/strided};
}

Kernel resample_spread(const Spec& spec, Knobs& knobs) {
  return schedule_periodic(spec, Periodic::Direction::Spread, knobs);
}

Kernel resample_collect(const Spec& spec, Knobs& knobs) {
  return schedule_periodic(spec, Periodic::Direction::Collect, knobs);
}

Kernel resample_nearest(const Spec& spec, Knobs& knobs) {
  const int native = spec.target.natural_vector_size(spec.type(0).storage);
  knobs.offer("task_size", 32768, {8192, 131072});
  Nearest k(spec, 1);

  if (Nearest::runs_along_rows(spec)) {
    // A task takes one segment of several rows, and finds the source of each column once.
    const int segment = knobs.fix("segment", 4096);
    Var piece("piece"), task("task"), row("row"), near("near"), lane("lane");
    auto take_rows = [&](Stage stage, int lanes, int together) {
      stage.split(k.d0, k.d0, lane, lanes, kShiftInwards)
          .vectorize(lane)
          .split(k.d0, piece, k.d0, segment / lanes, kGuard)
          .split(k.d1, k.d1, near, together, kGuard);
      stage
          .split(fuse_all(stage, {k.d1, k.d2, k.d3, k.n}), task, row,
                 (k.rows_per_task + together - 1) / together, kGuard)
          .reorder(near, row, piece, task)
          .fuse(piece, task, task)
          .parallel(task)
          .never_partition_all();
    };
    const int lanes = std::min(native, 8);
    const Expr width = k.result.output_buffer().dim(0).extent();
    take_rows(k.result.specialize(width >= lanes), lanes, 1);
    // Short rows cannot pay for the finding of their plane.
    take_rows(k.result, 1, 32);
    k.source_column.compute_at(k.result, task)
        .store_in(MemoryType::Stack)
        .bound_storage(k.d0, segment)
        .vectorize(k.d0, 4, TailStrategy::RoundUp);
  } else {
    if (spec.form.layout != Layout::Strided)
      k.result.vectorize(k.d0, knobs.fix("lanes", 2 * native), kShiftInwards);
    split_into_tasks(k.result, {k.d2, k.d3, k.n}, k.rows_per_task);
  }
  return {
      k.result,
      k.in,
      {divide_by_multiplying(), stream_runs(worth_streaming(spec, k.result, /*only_copies=*/true))},
      /*wide_offsets=*/spec.form.layout == Layout::Strided};
}

}  // namespace halokern::gen::cpu
