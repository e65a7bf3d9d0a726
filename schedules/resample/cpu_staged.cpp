// A task takes one tile of a few planes, and keeps its intermediates in cache. A horizontal gather
// has no fast vector form, unless a pixel's channels fill a vector. So either each source is
// broadcast to all the columns of a vector, most of which weigh it by 0, or the pass runs on
// transposed blocks, where a vector is one column.
#include <set>

#include "generators/resample/staged.h"
#include "schedules/resample/cpu.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

int native_lanes(const Spec& spec) { return spec.target.natural_vector_size(spec.compute_type()); }

Staged::Blocking choose_blocking(const Spec& spec, Knobs& knobs, bool expands) {
  const int native = native_lanes(spec);
  Staged::Blocking blocking;
  if (spec.form.layout == Layout::Rows) {
    blocking.group_x = knobs.fix("group_x", native);
    blocking.rows = knobs.get("rows", 8, {4, 16});
  } else if (spec.form.layout == Layout::Channels) {
    blocking.channels = knobs.fix("alignment", native);
    blocking.rows = knobs.get("rows", 4, {8});
  } else {
    blocking.rows = knobs.get("rows", std::min(16, 2 * native), {native});
  }
  blocking.stacks_slices = spec.form.axis_count() == 3;
  // An expanding tile holds all its rows in cache, and a shrinking one only a block of them.
  knobs.offer("tile_width", expands ? 512 : 1024, {256, 512, 1024, 2048});
  knobs.offer("tile_kb", 128, {32, 64, 256});
  knobs.offer("task_size", expands && blocking.channels == 1 ? 32768 : 65536,
              {8192, 32768, 131072});
  return blocking;
}

void store_tiles(Staged& s) {
  const auto& at = s.store;
  s.result.update().vectorize(at.lane).unroll(at.plane).parallel(at.tile).never_partition_all();
  s.origin.compute_at(s.result, at.tile);
  s.first_columns.compute_at(s.result, at.tile);
  if (s.blocking.channels == 1)
    s.first_columns.bound(s.x, 0, s.tile_x * (s.blocking.target_lanes / s.blocking.group_x));
}

void hold_block(Staged& s, Func f, const LoopLevel& level) {
  f.compute_at(level).bound(s.i, 0, s.span_x).bound(s.j, 0, s.blocking.rows);
}

// Computes one block of `rows` at `level`. `sum` is the pass that feeds it, if one does.
void stage_rows(Staged& s, const LoopLevel& level, Gather& sum, int lanes, int native) {
  Var vector("vector"), lane("lane"), row("row");
  hold_block(s, s.rows, level);
  // All rows weigh their slices alike, and so share the loop over those.
  const int together = &sum == &s.depth ? std::min(s.blocking.rows, 8) : 1;
  s.rows.split(s.j, s.j, row, together).unroll(row);
  // Rows of many channels are long, and the sources that neighbours share would leave the cache.
  const bool goes_down_first = &sum == &s.vertical && s.blocking.channels > 1;
  const Var inner = goes_down_first ? s.j : vector, outer = goes_down_first ? vector : s.j;
  // Reads stay inside the source, so narrow rows take narrower vectors.
  for (const int width : std::set<int, std::greater<>>{lanes, native, std::min(native, 8), 4}) {
    if (width < s.blocking.channels) break;
    s.rows.specialize(s.span_x >= width)
        .split(s.i, vector, lane, width, kShiftInwards)
        .reorder(lane, row, inner, outer)
        .vectorize(lane)
        .never_partition_all();
  }
  s.rows.split(s.i, vector, lane, 1).reorder(lane, row, inner, outer);
  if (sum.defined()) accumulate_at(sum, {s.rows, inner}, {{s.i, 0}, {s.j, together}});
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

// The same for pixels of many channels, which need no shuffle. It computes `stage` at `level`.
void filter_pixels(Staged& s, const LoopLevel& level, Gather& before, int lanes, int native) {
  Stage fill = s.stage.compute_at(level).update();
  fill.split(s.row, s.block, s.j, s.blocking.rows, TailStrategy::RoundUp)
      .reorder(s.fill.lane, s.j, s.fill.vector, s.fill.pixel, s.block)
      .vectorize(s.fill.lane)
      .unroll(s.j)
      .never_partition_all();
  stage_rows(s, {s.stage, s.block}, before, lanes, native);
  accumulate_at(s.horizontal, {s.stage, s.fill.vector},
                {{s.channel, native}, {s.j, s.blocking.rows}});
}

// Asks for the sources so many rows further down. If those lie within a page, or too far on to stay
// in cache, it asks a page ahead.
Pass prefetch_rows_below(const Staged& s, const Expr& rows) {
  Expr bytes = cast<int64_t>(s.source.dim(1).stride()) * rows * s.source.type().bytes();
  Expr is_in_reach = bytes > kPageBytes && bytes <= kFurthestPrefetchBytes;
  return prefetch_past_each_load(s.source, select(is_in_reach, cast<int>(bytes), kPageBytes));
}

}  // namespace

Kernel resample_expand(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking b = choose_blocking(spec, knobs, /*expands=*/true);
  b.target_lanes = b.group_x > 1 ? knobs.get("lanes", 2 * native, {native, 4 * native})
                                 : knobs.get("lanes", 4 * native, {native, 2 * native});
  Staged s(spec, Staged::Order::Expand, sum_for(spec), b);

  store_tiles(s);
  if (s.vertical.defined()) {
    accumulate_at(s.vertical, {s.result, s.store.x}, {{s.x, b.target_lanes}});
    s.first_rows.compute_at(s.result, s.store.y);
  }

  s.stage.bound(s.row, 0, s.span_y * b.rows);
  if (b.channels > 1) {
    filter_pixels(s, {s.result, s.store.c}, s.depth, native, native);
  } else {
    Var lane("lane");
    s.stage.compute_at(s.result, s.store.c)
        .bound(s.x, 0, s.tile_x * b.target_lanes)
        .tile(s.x, s.row, s.x, s.block, lane, s.j, native, b.rows)
        .vectorize(lane)
        .unroll(s.j)
        .never_partition_all();
    filter_rows(s, {s.stage, s.block}, {s.stage, s.x}, s.depth, native, native);
  }
  return {s.result,
          s.in,
          {divide_by_multiplying(), transpose_by_butterflies(native),
           prefetch_stores(s.result.output_buffers()), prefetch_rows_below(s, b.rows),
           stream_runs(worth_streaming(spec, s.result))}};
}

Kernel resample_shrink(const Spec& spec, Knobs& knobs) {
  const int native = native_lanes(spec);
  Staged::Blocking b = choose_blocking(spec, knobs, /*expands=*/false);
  b.target_lanes = knobs.fix("target_lanes", native);
  Staged s(spec, Staged::Order::Shrink, sum_for(spec), b);

  store_tiles(s);
  if (b.group_x > 1) s.result.update().unroll(s.store.j);
  const int lanes = knobs.get("lanes", 4 * native, {native, 2 * native});
  if (b.channels > 1) {
    s.stage.bound_extent(s.row, b.rows).align_bounds(s.row, b.rows);
    filter_pixels(s, {s.result, s.store.y}, s.vertical, lanes, native);
  } else {
    filter_rows(s, {s.result, s.store.y}, {s.result, s.store.x}, s.vertical, lanes, native);
  }
  if (s.vertical.defined()) s.first_rows.compute_at(s.rows, s.j);
  // A pass that goes down first is served along its rows.
  Expr rows_ahead = !s.vertical.defined() ? b.rows : b.channels > 1 ? 0 : s.vertical.taps();
  if (s.depth.defined()) accumulate_at(s.depth, {s.vertical.sum, s.vertical.tap.x}, {{s.i, 0}});
  return {s.result,
          s.in,
          {prefetch_stores({}), prefetch_rows_below(s, rows_ahead), divide_by_multiplying(),
           transpose_by_butterflies(native)}};
}

}  // namespace halokern::gen::cpu
