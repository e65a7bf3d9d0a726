// The formulas on logits at full size, each with the schedule for the spec's device.
#pragma once

#include "generators/full_size/formulas.h"
#include "schedules/loops.h"

namespace halokern::gen {

// Their sums fit a stack, or shared memory beside a tile.
constexpr int kMostSummedClasses = 1024;

template <class Result>
using TileFormula = Result (*)(Tile&, const Spec&);

namespace cpu {
Kernel tiled(TileFormula<PixelTerms> formula, const Spec& spec, Knobs& knobs);
Kernel tiled(TileFormula<ClassTerms> formula, const Spec& spec, Knobs& knobs);
Kernel tiled(TileFormula<Tile::OfClass> formula, const Spec& spec, Knobs& knobs);
}  // namespace cpu

namespace cuda {
Kernel tiled(TileFormula<PixelTerms> formula, const Spec& spec, Knobs& knobs);
Kernel tiled(TileFormula<ClassTerms> formula, const Spec& spec, Knobs& knobs);
Kernel tiled(TileFormula<Tile::OfClass> formula, const Spec& spec, Knobs& knobs);
}  // namespace cuda

template <class Result>
Generator in_tiles(TileFormula<Result> formula) {
  return [=](const Spec& spec, Knobs& knobs) {
    return on_cuda(spec) ? cuda::tiled(formula, spec, knobs) : cpu::tiled(formula, spec, knobs);
  };
}

// Keeps a vector of pixels in registers, through each of its updates.
inline void accumulate_pixels(const Tile& t, Func f, const Halide::LoopLevel& level) {
  keep_in_registers(f, level, {{t.lane, t.lanes}});
  for (int i = 0; i < f.num_update_definitions(); ++i)
    f.update(i).reorder(t.lane, f.rvars(i)[0]).vectorize(t.lane).never_partition_all();
}

// What a formula computes once for a pixel, at the loop over the columns.
inline void fetch_at(const Tile& t, const Halide::LoopLevel& column) {
  for (Tile::Fetched fetched : t.fetched) {
    accumulate_pixels(t, fetched.values, column);
    for (const Expr& condition : fetched.likely) fetched.values.specialize(condition);
  }
  if (t.further.defined()) accumulate_pixels(t, t.further, column);
}

}  // namespace halokern::gen
