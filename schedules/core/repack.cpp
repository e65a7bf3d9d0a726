// On the CPU a call runs on one thread, and the wrapper hands out tiles that fit the cache.
#include "schedules/core/repack.h"

#include <set>

#include "generators/core/repack.h"
#include "schedules/core/tiles.h"
#include "schedules/loops.h"
#include "compiler/lowering/passes.h"
#include "schedules/target.h"

namespace halokern::gen {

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
  return {k.result, {k.source}, {prefetch_past_each_load()}};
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
  return {k.result, {k.source}, {transpose_by_butterflies(side)}};
}

Kernel gather(Repack& k, const Spec& spec) {
  const Internal::Dimension from = k.source.dim(0), to = k.result.output_buffer().dim(0);
  k.result.never_partition_all();
  const int native = spec.target.natural_vector_size(k.source.type());
  for (const int lanes : std::set<int, std::greater<>>{8 * native, native, 4}) {
    k.result.specialize(from.stride() == 0 && to.stride() == 1 && to.extent() >= lanes)
        .vectorize(k.d0, lanes, kShiftInwards);
  }
  // Few instructions an element keep more cache lines on their way.
  k.result.specialize(to.stride() == 1 && to.extent() >= 8).vectorize(k.d0, 8, kShiftInwards);
  k.result.specialize(from.stride() == 1 && to.extent() >= 8).unroll(k.d0, 8, kShiftInwards);
  return {k.result, {k.source}, {prefetch_ahead({})}};
}

}  // namespace

Kernel repack_kernel(const Spec& spec, Knobs& knobs) {
  Repack k(spec);
  if (on_cuda(spec))
    return {cuda::store_in_tiles(k.result, {k.source}, 256), {k.source}, {divide_by_multiplying()}};
  return spec.form.layout == Layout::Rows          ? copy_rows(k)
         : spec.form.layout == Layout::Interleaved ? transpose(k, spec, knobs)
                                                   : gather(k, spec);
}

}  // namespace halokern::gen
