// A task takes one tile of a few planes, and keeps its intermediates in cache. A horizontal gather
// has no fast vector form, so that pass runs on transposed blocks: a vector is one column of rows.
#include <set>

#include "generators/resample/staged.h"
#include "schedules/resample/cpu.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

int native_lanes(const Spec& spec) { return spec.target.natural_vector_size(spec.compute_type()); }

Staged::Blocking choose_blocking(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking blocking;
  blocking.rows = knobs.get("rows", std::min(16, 2 * native), {native});
  knobs.offer("tile_width", 512, {256, 1024, 2048});
  knobs.offer("tile_kb", 128, {32, 64, 256});
  knobs.offer("task_size", 32768, {8192, 131072});
  return blocking;
}

void store_tiles(Staged& s) {
  const auto& at = s.store;
  s.result.update().vectorize(at.lane).unroll(at.plane).parallel(at.tile).never_partition_all();
  s.origin.compute_at(s.result, at.tile);
  s.first_columns.compute_at(s.result, at.tile).bound(s.x, 0, s.tile_x * s.blocking.target_lanes);
}

// Transposes one block of `rows` at `level`. `sum` is the pass that feeds it, if one does.
void stage_rows(Staged& s, const LoopLevel& level, Gather& sum, int lanes, int native) {
  Var vector("vector"), lane("lane");
  Func transposed = s.rows.in();
  auto hold_block = [&](Func f) {
    f.compute_at(level).bound(s.i, 0, s.span_x).bound(s.j, 0, s.blocking.rows);
  };
  hold_block(transposed);
  if (sum.defined()) {
    hold_block(s.rows);
    // Reads stay inside the source, so narrow rows take narrower vectors.
    for (const int width : std::set<int, std::greater<>>{lanes, native, std::min(native, 8)}) {
      s.rows.specialize(s.span_x >= width)
          .split(s.i, vector, lane, width, kShiftInwards)
          .vectorize(lane)
          .never_partition_all();
    }
    s.rows.split(s.i, vector, lane, 1);
    accumulate_at(sum, {s.rows, vector}, {{s.i, 0}});
  }

  // Unrolled stores of whole vectors, a row apart, become a transpose in registers.
  transposed.reorder_storage(s.j, s.i).reorder(s.j, s.i);
  transposed.specialize(s.span_x >= native)
      .split(s.i, vector, lane, native, kShiftInwards)
      .reorder(lane, s.j, vector)
      .vectorize(lane)
      .unroll(s.j)
      .never_partition_all();
}

// Computes one vector's width of `columns` at `level`, and transposes them back.
void filter_columns(Staged& s, const LoopLevel& level, int native) {
  Func transposed = s.columns.in();
  for (Func f : {s.columns, transposed}) {
    f.compute_at(level)
        .store_in(MemoryType::Stack)
        .bound(s.j, 0, s.blocking.rows)
        .bound_extent(s.x, native)
        .bound_extent(s.block, 1)
        .bound_extent(s.plane, 1)
        .reorder(s.j, s.x)
        .vectorize(s.j);
  }
  // Several columns share the loop over the taps, and their sums fill half of the registers.
  const int together = std::min(native, 8 * native / s.blocking.rows);
  Var column("column");
  s.columns.reorder_storage(s.j, s.x)
      .split(s.x, s.x, column, together)
      .unroll(column)
      .never_partition_all();
  accumulate_at(s.horizontal, {s.columns, s.x}, {{s.j, s.blocking.rows}, {s.x, together}});
  transposed.unroll(s.x);
}

Kernel finish(const Staged& s, int native) {
  return {s.result, s.in, {divide_by_multiplying(), transpose_by_butterflies(native)}};
}

}  // namespace

Kernel resample_expand(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking b = choose_blocking(spec, knobs);
  b.target_lanes = knobs.get("lanes", 4 * native, {native, 2 * native});
  Staged s(spec, Staged::Order::Expand, sum_for(spec), b);

  store_tiles(s);
  if (s.vertical.defined()) {
    accumulate_at(s.vertical, {s.result, s.store.x}, {{s.x, b.target_lanes}});
    s.first_rows.compute_at(s.result, s.store.y);
  }

  Var lane("lane");
  s.stage.compute_at(s.result, s.store.c)
      .bound(s.x, 0, s.tile_x * b.target_lanes)
      .bound(s.row, 0, s.span_y * b.rows)
      .tile(s.x, s.row, s.x, s.block, lane, s.j, native, b.rows)
      .vectorize(lane)
      .never_partition_all();
  filter_columns(s, {s.stage, s.x}, native);
  stage_rows(s, {s.stage, s.block}, s.depth, native, native);
  Kernel kernel = finish(s, native);
  kernel.passes.push_back(stream_result(spec, s.result));
  return kernel;
}

Kernel resample_shrink(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking b = choose_blocking(spec, knobs);
  b.target_lanes = knobs.fix("target_lanes", native);
  Staged s(spec, Staged::Order::Shrink, sum_for(spec), b);

  store_tiles(s);
  filter_columns(s, {s.result, s.store.x}, native);
  stage_rows(s, {s.result, s.store.y}, s.vertical,
             knobs.get("lanes", 4 * native, {native, 2 * native}), native);
  if (s.vertical.defined()) s.first_rows.compute_at(s.rows, s.j);
  if (s.depth.defined()) accumulate_at(s.depth, {s.vertical.sum, s.vertical.tap.x}, {{s.i, 0}});
  Kernel kernel = finish(s, native);
  kernel.passes.insert(kernel.passes.begin(), prefetch_past_each_load());
  return kernel;
}

}  // namespace halokern::gen::cpu
