// Each pass runs on one thread, on a tile that the wrapper keeps in cache.
#include "generators/pictures/alpha.h"
#include "generators/pictures/lines.h"
#include "schedules/pictures/tables.h"

namespace halokern::gen::cpu {

using namespace pictures;

namespace {

// Leaves `x` as the loop over the vectors of a line.
Kernel schedule_lines(LinePass& p, int lanes) {
  Var lane("lane");
  require_dense_rows(p.result.output_buffer());
  p.result.split(p.x, p.x, lane, lanes, kShiftInwards).vectorize(lane).never_partition_all();
  return {p.result, p.in, {zip_bytes()}};
}

int bytes_in_a_vector(const Spec& spec, Knobs& knobs) {
  return knobs.fix("lanes", spec.target.natural_vector_size<uint8_t>());
}

// This is the least that Halide has a name for. LLVM then fuses each product with its sum.
Kernel fused_if_asked(const Spec& spec, Kernel kernel) {
  if (spec.form.layout == Layout::RowsVnni) kernel.features = {Target::AVX512_Zen4};
  return kernel;
}

}  // namespace

Kernel pictures_alpha(const Spec& spec, Knobs& knobs) {
  Alpha a(spec);
  Var task("task");
  knobs.offer("task_size", 1 << 18, {});
  a.result.unroll(a.c).never_partition_all();
  a.result.split(a.y, task, a.y, a.rows_per_task, kGuard).parallel(task);
  a.result.specialize(a.source.dim(0).stride() == 1 && a.source.dim(1).stride() == a.channels)
      .vectorize(a.x, spec.target.natural_vector_size<uint16_t>(), kGuard)
      .specialize(a.multiplies);
  return {a.result, a.in, {divide_by_multiplying()}, /*wide_offsets=*/true};
}

// Two vectors overlap the latency of their divisions.
Kernel pictures_tables(const Spec& spec, Knobs& /*knobs*/) {
  const int lanes = 2 * spec.target.natural_vector_size<double>();
  WeightTables t(spec, lanes);
  return schedule_items(spec, t, t.store.w, lanes);
}

Kernel pictures_halves(const Spec& /*spec*/, Knobs& /*knobs*/) {
  Halves h;
  h.result.vectorize(h.o, kTableAlignment, TailStrategy::RoundUp).never_partition_all();
  return {h.result, h.in, {}};
}

// The target's lines are finished a vector's worth at a time, while they are in cache.
Kernel pictures_transpose(const Spec& spec, Knobs& knobs) {
  const Type type = spec.type(0).storage;
  Transpose t(type);
  Var line("line"), lane("lane");
  const int lanes = knobs.fix("lanes", spec.target.natural_vector_size(type));
  // Longer runs of a row suit the prefetcher, and shorter ones the cache.
  if (type.bytes() == 1) knobs.offer("tile_kb", 2, {1, 4, 8});
  t.result.split(t.i, t.i, line, t.side, TailStrategy::RoundUp)
      .split(t.j, t.j, lane, lanes, kShiftInwards)
      .reorder(line, lane, t.i, t.j)
      .vectorize(line)
      .unroll(lane)
      .never_partition_all();
  // Into a tile of columns, every store is at a constant offset.
  if (type.bytes() == 1) t.result.specialize(t.result.output_buffer().dim(1).stride() == lanes);
  keep_in_registers(t.block, {t.result, t.i}, {{t.j, lanes}, {t.i, t.side}});
  return {t.result, t.in, {zip_bytes()}};
}

Kernel pictures_filter(const Spec& spec, Knobs& knobs) {
  FilterLines p(spec);
  const int lanes = bytes_in_a_vector(spec, knobs);
  Kernel kernel = schedule_lines(p, lanes);
  keep_in_registers(p.sums, {p.result, p.x}, {{p.x, lanes}, {p.half, p.halves}});
  p.sums.update().reorder(p.x, p.half, p.step).vectorize(p.x).unroll(p.half).never_partition_all();
  if (spec.type(0).name == spec.type(1).name) p.result.specialize(p.rounds_to_even);
  return fused_if_asked(spec, kernel);
}

Kernel pictures_short_filter(const Spec& spec, Knobs& knobs) {
  ShortFilterLines p(spec);
  const int lanes = bytes_in_a_vector(spec, knobs);
  Kernel kernel = schedule_lines(p, lanes);
  keep_in_registers(p.sums, {p.result, p.x}, {{p.x, lanes}});
  p.sums.update().reorder(p.x, p.step).vectorize(p.x).never_partition_all();
  // A few weights, and where their lines start, then stay in registers along a line.
  for (const int taps : {2, 4, 6}) p.result.specialize(p.table.dim(1).extent() == taps);
  return fused_if_asked(spec, kernel);
}

Kernel pictures_blend_across(const Spec& spec, Knobs& knobs) {
  BlendAcross p;
  p.result.bound(p.half, 0, 2).reorder(p.half, p.x).unroll(p.half);
  return schedule_lines(p, bytes_in_a_vector(spec, knobs));
}

Kernel pictures_blend_down(const Spec& spec, Knobs& knobs) {
  BlendDown p;
  return schedule_lines(p, bytes_in_a_vector(spec, knobs));
}

Kernel pictures_finish(const Spec& spec, Knobs& knobs) {
  constexpr int kTile = 32;
  Finish f(spec.type(0));
  knobs.offer("task_size", 1 << 16, {1 << 14, 1 << 18});
  knobs.offer("rows", 8, {4, 16, 32});
  const Internal::Dimension from = f.source.dim(0), to = f.result.output_buffer().dim(0);
  Var lane("lane"), row("row");
  f.result.never_partition_all();
  // The narrower vector is for patches, which are often 14 wide.
  for (const int lanes : {16, 8}) {
    f.result.specialize(from.stride() == 1 && to.stride() == 1 && to.extent() >= lanes)
        .vectorize(f.x, lanes, kShiftInwards);
  }
  // A rotated view has its neighbours in the next row.
  f.result.tile(f.x, f.y, lane, row, kTile, kTile, kGuard)
      .reorder(lane, f.plane, row, f.x, f.y)
      .never_partition_all();
  return {f.result, f.in, {}, /*wide_offsets=*/true};
}

}  // namespace halokern::gen::cpu
