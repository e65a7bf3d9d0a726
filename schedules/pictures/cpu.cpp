// Each of these runs on one thread, on a block that the wrapper keeps in cache. A tensor is
// (element, plane, line), and its lines are at least one vector long.
#include "generators/numerics/math.h"
#include "generators/buffers.h"
#include "generators/pictures/arithmetic.h"
#include "generators/pictures/records.h"
#include "schedules/loops.h"
#include "compiler/lowering/zip_bytes.h"
#include "schedules/pictures/schedules.h"
#include "schedules/resample/registers.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

// Target line `o` is made of the source lines from firsts(o) on. Those may lie in a ring.
struct LinePass {
  LinePass(const Spec& spec, Knobs& knobs, const Type& type)
      : lanes(knobs.fix("lanes", spec.target.natural_vector_size<uint8_t>())),
        source(in.dense(type, 3, "source")),
        firsts(in.dense(Int(32), 1, "firsts")),
        table(in.dense(Int(32), 2, "weights")),
        last(in.scalar(Int(32), "last")),
        mask(in.scalar(Int(32), "mask")),
        rounds_to_even(in.scalar(Bool(), "rounds_to_even")) {}

  Expr tap(const Expr& k) const {
    return source(x, plane, as_offset(min(firsts(o) + k, last) & mask));
  }
  // Of the taps 2 * pair and the next. Its lanes are out of order until they pass through unzip.
  Expr dot(const Expr& pair, const Expr& half) const {
    return intrinsic(Int(32), kDotZipped,
                     {tap(2 * pair), tap(2 * pair + 1), table(o, 2 * pair + half)});
  }
  static Expr unzip(const Expr& value) { return intrinsic(value.type(), kUnzip, {value}); }

  // Gives the loop over the vectors of a line.
  LoopLevel schedule() {
    Var lane("lane");
    require_dense_rows(result.output_buffer());
    result.split(x, x, lane, lanes, kShiftInwards).vectorize(lane).never_partition_all();
    return {result, x};
  }
  Kernel kernel() const { return {result, in.arguments(), {zip_bytes()}}; }

  Signature in;
  int lanes;
  ImageParam source, firsts, table;
  Expr last, mask, rounds_to_even;
  Var x{"x"}, plane{"plane"}, o{"o"};
  Func result{"result"};
};

}  // namespace

// One of interpolate's tables, with its weights as Pillow's are kept.
Kernel halves_kernel(const Spec& /*spec*/, Knobs& /*knobs*/) {
  const Signature in;
  const ImageParam floats = in.dense(Float(32), 2, "floats");
  Var o("o"), row("row");
  auto weight = [&](int k) {
    return i32(round(floats(o, max(row - 1, 0) / 2 * 2 + 1 + k) * (1 << kPillowBits)));
  };
  Func result("result");
  result(o, row) = select(row == 0, reinterpret<int>(floats(o, 0)),
                          pair_of_halves(weight(0), weight(1), (row - 1) % 2));
  require_dense_rows(result.output_buffer());
  result.vectorize(o, kTableAlignment, TailStrategy::RoundUp).never_partition_all();
  return {result, in.arguments(), {}};
}

// target(i, j) is element j of the line that starts at lines(i).
Kernel transpose_kernel(const Spec& spec, Knobs& knobs) {
  const Type type = spec.type(0).storage;
  const Signature in;
  const ImageParam source = in.dense(type, 1, "source"), lines = in.dense(Int(32), 1, "lines");
  Var i("i"), j("j"), line("line"), lane("lane");
  Func block("block"), result("result");
  block(i, j) = source(as_offset(lines(i)) + j);
  result(i, j) = block(i, j);
  const int side = kZippedBytes / type.bytes();
  require_whole_vectors(result.output_buffer(), side);

  // The target's lines are finished a vector's worth at a time, while they are in cache.
  const int lanes = knobs.fix("lanes", spec.target.natural_vector_size(type));
  result.split(i, i, line, side, TailStrategy::RoundUp)
      .split(j, j, lane, lanes, kShiftInwards)
      .reorder(line, lane, i, j)
      .vectorize(line)
      .unroll(lane)
      .never_partition_all();
  // Into a block of columns, every store is at a constant offset.
  if (type.bytes() == 1) result.specialize(result.output_buffer().dim(1).stride() == lanes);
  keep_in_registers(block, {result, i}, {{j, lanes}, {i, side}});
  return {result, in.arguments(), {zip_bytes()}};
}

// From bytes to bytes it is a pass of Pillow's. Those to float32 and back are interpolate's.
Kernel filter_kernel(const Spec& spec, Knobs& knobs) {
  LinePass p(spec, knobs, spec.type(0).storage);
  const bool from_floats = spec.type(0).name == "f32", to_floats = spec.type(1).name == "f32";
  RDom step(0, p.table.dim(1).extent() / (from_floats ? 1 : 2), "step");
  Var half("half");
  Func sums("sums");
  FuncRef sum = sums(p.x, half, p.plane, p.o);
  auto total = [&](int which) { return sums(p.x, which, p.plane, p.o); };
  if (from_floats) {
    sum = 0.0F;
    sum = math::multiply_add(reinterpret<float>(p.table(p.o, step)), p.tap(step), sum);
    p.result(p.x, p.plane, p.o) = nearest_level(total(0));
  } else {
    sum = to_floats ? 0 : pillow_start(half);
    sum += p.dot(step, half);
    p.result(p.x, p.plane, p.o) =
        LinePass::unzip((to_floats ? unrounded_level : pillow_level)(total(0), total(1)));
  }

  keep_in_registers(sums, p.schedule(), {{p.x, p.lanes}, {half, from_floats ? 1 : 2}});
  sums.update().reorder(p.x, half, step).vectorize(p.x).unroll(half).never_partition_all();
  Kernel kernel = p.kernel();
  // This is the least that Halide has a name for. LLVM then fuses each product with its sum.
  if (spec.form.layout == Layout::RowsVnni) kernel.features = {Target::AVX512_Zen4};
  return kernel;
}

// The target is (byte, half, plane, line): each half of a sum is a line, so that the transpose of
// bytes puts them side by side.
Kernel blend_across_kernel(const Spec& spec, Knobs& knobs) {
  LinePass p(spec, knobs, UInt(8));
  Var half("half");
  p.result(p.x, half, p.plane, p.o) =
      LinePass::unzip(u8(u16(opencv_row(p.dot(0, 0))) >> u16(8 * half)));
  p.result.bound(half, 0, 2).reorder(half, p.x).unroll(half);
  p.schedule();
  return p.kernel();
}

Kernel blend_down_kernel(const Spec& spec, Knobs& knobs) {
  LinePass p(spec, knobs, Int(16));
  p.result(p.x, p.plane, p.o) = opencv_level(p.tap(0), p.tap(1), p.table(p.o, 0), p.rounds_to_even);
  p.schedule();
  return p.kernel();
}

// It takes any strides and lengths. With uint8 it is a copy.
Kernel finish_kernel(const Spec& spec, Knobs& /*knobs*/) {
  const Signature in;
  const Element& type = spec.type(0);
  const ImageParam source = in.strided(UInt(8), 3, "source"), mean = in.dense(Float(32), 2, "mean"),
                   deviation = in.dense(Float(32), 2, "deviation");
  Var x("x"), plane("plane"), y("y"), lane("lane"), row("row");
  Func result("result");
  result(x, plane, y) = normalise(type, source(x, plane, y), mean(x, plane), deviation(x, plane));
  const OutputImageParam target = result.output_buffer();
  allow_any_strides(target);

  constexpr int kLanes = 16, kTile = 32;
  result.never_partition_all()
      .specialize(source.dim(0).stride() == 1 && target.dim(0).stride() == 1 &&
                  target.dim(0).extent() >= kLanes)
      .vectorize(x, kLanes, kShiftInwards);
  // A rotated view has its neighbours in the next row.
  result.tile(x, y, lane, row, kTile, kTile, kGuard)
      .reorder(lane, plane, row, x, y)
      .never_partition_all();
  return {result, in.arguments(), {}, /*wide_offsets=*/true};
}

}  // namespace halokern::gen::pictures
