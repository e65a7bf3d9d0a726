// A task takes one tile of a few planes, and keeps its intermediates in cache. A horizontal gather
// has no fast vector form. So either each source is broadcast to all the columns of a vector, most
// of which weigh it by 0, or the pass runs on transposed blocks, where a vector is one column.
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
  if (spec.form.layout == Layout::Rows) {
    blocking.group_x = knobs.fix("group_x", native);
    blocking.rows = knobs.get("rows", 8, {4, 16});
  } else {
    blocking.rows = knobs.get("rows", std::min(16, 2 * native), {native});
  }
  knobs.offer("tile_width", 512, {256, 1024, 2048});
  knobs.offer("tile_kb", 128, {32, 64, 256});
  knobs.offer("task_size", 32768, {8192, 131072});
  return blocking;
}

void store_tiles(Staged& s) {
  const auto& at = s.store;
  s.result.update().vectorize(at.lane).unroll(at.plane).parallel(at.tile).never_partition_all();
  s.origin.compute_at(s.result, at.tile);
  s.first_columns.compute_at(s.result, at.tile)
      .bound(s.x, 0, s.tile_x * (s.blocking.target_lanes / s.blocking.group_x));
}

void hold_block(Staged& s, Func f, const LoopLevel& level) {
  f.compute_at(level).bound(s.i, 0, s.span_x).bound(s.j, 0, s.blocking.rows);
}

// Computes one block of `rows` at `level`. `sum` is the pass that feeds it, if one does.
void stage_rows(Staged& s, const LoopLevel& level, Gather& sum, int lanes, int native) {
  Var vector("vector"), lane("lane");
  hold_block(s, s.rows, level);
  // Reads stay inside the source, so narrow rows take narrower vectors.
  for (const int width : std::set<int, std::greater<>>{lanes, native, std::min(native, 8), 4}) {
    s.rows.specialize(s.span_x >= width)
        .split(s.i, vector, lane, width, kShiftInwards)
        .vectorize(lane)
        .never_partition_all();
  }
  s.rows.split(s.i, vector, lane, 1);
  if (sum.defined()) accumulate_at(sum, {s.rows, vector}, {{s.i, 0}});
}

// Transposes one block of `rows` at `level`.
void transpose_rows(Staged& s, const LoopLevel& level, int native) {
  Var vector("vector"), lane("lane");
  Func transposed = s.rows.in();
  hold_block(s, transposed, level);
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
void filter_transposed(Staged& s, const LoopLevel& level, int native) {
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
  // Under the branch on its weight, each tap would load these anew.
  s.first_columns.in()
      .compute_at(s.columns, s.x)
      .store_in(MemoryType::Stack)
      .bound_extent(s.x, together)
      .unroll(s.x);
  transposed.unroll(s.x);
}

// The passes that end with the horizontal one. A block of rows is staged at `block`, after the pass
// `before` if there is one, and a vector of columns is computed at `vector`.
void filter_rows(Staged& s, const LoopLevel& block, const LoopLevel& vector, Gather& before,
                 int lanes, int native) {
  const bool broadcasts = s.blocking.group_x > 1;
  if (before.defined() || broadcasts) stage_rows(s, block, before, lanes, native);
  if (broadcasts) {
    s.horizontal.sum.reorder_storage(s.x, s.j).reorder(s.x, s.j);
    accumulate_at(s.horizontal, vector, {{s.x, native}, {s.j, s.blocking.rows}});
  } else {
    transpose_rows(s, block, native);
    filter_transposed(s, vector, native);
  }
}

}  // namespace

Kernel resample_expand(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking b = choose_blocking(spec, knobs);
  b.target_lanes = b.group_x > 1 ? knobs.get("lanes", 2 * native, {native, 4 * native})
                                 : knobs.get("lanes", 4 * native, {native, 2 * native});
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
      .unroll(s.j)
      .never_partition_all();
  filter_rows(s, {s.stage, s.block}, {s.stage, s.x}, s.depth, native, native);
  return {s.result,
          s.in,
          {divide_by_multiplying(), transpose_by_butterflies(native),
           prefetch_ahead(s.result.output_buffers()), stream_result(spec, s.result)}};
}

Kernel resample_shrink(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking b = choose_blocking(spec, knobs);
  b.target_lanes = knobs.fix("target_lanes", native);
  Staged s(spec, Staged::Order::Shrink, sum_for(spec), b);

  store_tiles(s);
  if (b.group_x > 1) s.result.update().unroll(s.store.j);
  filter_rows(s, {s.result, s.store.y}, {s.result, s.store.x}, s.vertical,
              knobs.get("lanes", 4 * native, {native, 2 * native}), native);
  if (s.vertical.defined()) s.first_rows.compute_at(s.rows, s.j);
  if (s.depth.defined()) accumulate_at(s.depth, {s.vertical.sum, s.vertical.tap.x}, {{s.i, 0}});
  return {s.result,
          s.in,
          {prefetch_past_each_load(), divide_by_multiplying(), transpose_by_butterflies(native)}};
}

}  // namespace halokern::gen::cpu
