#include <set>

#include "generators/core/partial_sums.h"
#include "generators/core/repack.h"
#include "schedules/loops.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

// A short row is two moves that overlap.
Kernel copy_rows(Repack& k) {
  Expr bytes = k.result.output_buffer().dim(0).extent();
  Var lane("lane");
  for (int width = 64; width > 1; width /= 2) {
    Stage rows = k.result.specialize(bytes >= width);
    if (width < 64) {
      rows.specialize(bytes == width).vectorize(k.d0, width).never_partition_all();
    }
    rows.split(k.d0, k.d0, lane, width, kShiftInwards).vectorize(lane).never_partition_all();
  }
  return {k.result, k.in, {prefetch_past_each_load(k.source), specialize_for_the_cache()}};
}

// Unrolled stores of whole vectors, a row apart, become a transpose in registers.
Kernel transpose(Repack& k, const Spec& spec, Knobs& knobs) {
  const int side = knobs.fix("lanes", spec.type(0).bytes() == 8 ? 4 : 8);
  Var lane("lane"), row("row"), strip("strip");
  k.result.tile(k.d0, k.d1, lane, row, side, side, kShiftInwards)
      .split(k.d0, strip, k.d0, 4, kGuard)
      .reorder(lane, row, k.d0, k.d1, strip)
      .vectorize(lane)
      .unroll(row)
      .never_partition_all();
  k.loaded.compute_at(k.result, k.d0)
      .store_in(MemoryType::Stack)
      .bound_extent(k.d0, side)
      .bound_extent(k.d1, side)
      .reorder(k.d1, k.d0)
      .vectorize(k.d1)
      .unroll(k.d0);
  return {k.result, k.in, {transpose_by_butterflies(side)}};
}

Kernel gather(Repack& k, const Spec& spec) {
  const Internal::Dimension from = k.source.dim(0), to = k.result.output_buffer().dim(0);
  k.result.never_partition_all();
  const int native = spec.target.natural_vector_size(k.source.type());
  for (const int lanes : std::set<int, std::greater<>>{4 * native, native, 4}) {
    k.result.specialize(from.stride() == 0 && to.stride() == 1 && to.extent() >= lanes)
        .vectorize(k.d0, lanes, kShiftInwards);
  }
  // Few instructions an element keep more cache lines on their way.
  k.result.specialize(to.stride() == 1 && to.extent() >= 8).vectorize(k.d0, 8, kShiftInwards);
  k.result.specialize(from.stride() == 1 && to.extent() >= 8).unroll(k.d0, 8, kShiftInwards);
  return {k.result, k.in, {prefetch_ahead({}), specialize_for_the_cache()}};
}

}  // namespace

// A call runs on one thread, and the wrapper hands out tiles that fit the cache.
Kernel repack(const Spec& spec, Knobs& knobs) {
  Repack k(spec);
  return spec.form.layout == Layout::Rows          ? copy_rows(k)
         : spec.form.layout == Layout::Interleaved ? transpose(k, spec, knobs)
                                                   : gather(k, spec);
}

// A task reads its terms step by step, since the steps lie far apart.
Kernel logits_partial_sums(const Spec& spec, Knobs& knobs) {
  PartialSums s(spec);
  Var within("within"), task("task"), item("item");
  const int width = knobs.fix("tile_width", 1024);
  knobs.offer("task_size", 65536, {});
  s.result.split(s.i, s.i, within, width, kGuard);
  s.result.split(fuse_exactly(s.result, {s.i, s.k, s.c, s.n}), task, item, s.rows_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  s.sums.compute_at(s.result, item).store_in(MemoryType::Stack).bound_storage(s.i, width);
  for (const Var& var : {s.k, s.c, s.n}) s.sums.bound_extent(var, 1);
  s.sums.update().reorder(s.i, s.step).vectorize(s.i, 8, kGuard);
  const Pass on_strides = branch_on_strides({s.result.output_buffer().name(), "terms"});
  return {s.result, s.in, {on_strides, divide_by_multiplying()}};
}

}  // namespace halokern::gen::cpu
