// The CPU's passes over pictures. A vector is a run of bytes in one line, and a pass makes lines
// from lines. The horizontal pass therefore runs on a transposed tile, whose lines are the
// picture's columns. A tensor is (element, plane, line), with lines at least one vector long.
#pragma once

#include "generators/numerics/zipped_bytes.h"
#include "generators/pictures/arithmetic.h"
#include "generators/pictures/records.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

// Target line `o` is made of the source lines from firsts(o) on. `starts` says where each of those
// lies, as to clamp one, or wrap it round a ring, would take as long as its arithmetic.
struct LinePass {
  explicit LinePass(const Type& type) : source(in.dense(type, 3, "source")) {
    source.dim(2).set_stride(1);
  }

  Expr tap(const Expr& k) const {
    return source(x, plane, as_offset(starts(as_offset(firsts(o)) + k)));
  }
  // Of the taps 2 * pair and the next. Its lanes are out of order until they pass through unzip.
  Expr dot(const Expr& pair, const Expr& which_half) const {
    return intrinsic(Int(32), kDotZipped,
                     {tap(2 * pair), tap(2 * pair + 1), table(o, 2 * pair + which_half)});
  }
  static Expr unzip(const Expr& value) { return intrinsic(value.type(), kUnzip, {value}); }

  Signature in;
  ImageParam source, starts = in.dense(Int(32), 1, "starts"),
                     firsts = in.dense(Int(32), 1, "firsts"),
                     table = in.dense(Int(32), 2, "weights");
  Expr rounds_to_even = in.scalar(Bool(), "rounds_to_even"), bits = in.integer("bits");
  Var x{"x"}, half{"half"}, plane{"plane"}, o{"o"};
  Func result{"result"};
};

// From bytes to bytes it is a pass of Pillow's, or with `rounds_to_even` the only one of an
// interpolate. Those to float32 and back are interpolate's too.
struct FilterLines : LinePass {
  explicit FilterLines(const Spec& spec)
      : LinePass(spec.type(0).storage), halves(spec.type(0).name == "f32" ? 1 : 2) {
    const bool to_floats = spec.type(1).name == "f32";
    FuncRef sum = sums(x, half, plane, o);
    auto total = [&](int which) { return sums(x, which, plane, o); };
    if (halves == 1) {
      sum = 0.0F;
      sum = math::multiply_add(reinterpret<float>(table(o, step)), tap(step), sum);
      result(x, plane, o) = nearest_level(total(0));
    } else {
      sum = to_floats ? 0 : pillow_start(half);
      sum += dot(step, half);
      result(x, plane, o) = unzip(to_floats ? unrounded_level(total(0), total(1))
                                            : select(rounds_to_even, even_level(total(0), total(1)),
                                                     pillow_level(total(0), total(1))));
    }
  }

  int halves;  // of a sum
  RDom step{0, table.dim(1).extent() / halves, "step"};
  Func sums{"sums"};
};

// A pass of torchvision's, whose weights have `bits` of fraction in their low halves.
struct ShortFilterLines : LinePass {
  explicit ShortFilterLines(const Spec& spec) : LinePass(UInt(8)) {
    FuncRef sum = sums(x, plane, o);
    sum = 1 << u32(bits - 1);
    sum += dot(step, 0);
    // Each is what LLVM narrows in the fewest instructions.
    result(x, plane, o) = unzip(spec.target.has_feature(Target::AVX512_Skylake)
                                    ? pillow_level(sum << u32(kPillowBits - bits), 0)
                                    : u8_sat(i16_sat(sum >> u32(bits))));
  }

  RDom step{0, table.dim(1).extent() / 2, "step"};
  Func sums{"sums"};
};

// OpenCV's two passes. The target of the first is (byte, half, plane, line): each half of a sum is
// a line, so that the transpose of bytes puts them side by side.
struct BlendAcross : LinePass {
  BlendAcross() : LinePass(UInt(8)) {
    result(x, half, plane, o) = unzip(u8(u16(opencv_row(dot(0, 0))) >> u16(8 * half)));
  }
};

struct BlendDown : LinePass {
  BlendDown() : LinePass(Int(16)) {
    result(x, plane, o) = opencv_level(tap(0), tap(1), table(o, 0), rounds_to_even);
  }
};

// One of interpolate's tables, with its weights as Pillow's are kept.
struct Halves {
  Halves() {
    const ImageParam floats = in.dense(Float(32), 2, "floats");
    auto weight = [&](int k) {
      return i32(round(floats(o, max(row - 1, 0) / 2 * 2 + 1 + k) * (1 << kPillowBits)));
    };
    result(o, row) = select(row == 0, reinterpret<int>(floats(o, 0)),
                            pair_of_halves(weight(0), weight(1), (row - 1) % 2));
    require_dense_rows(result.output_buffer());
  }

  Signature in;
  Var o{"o"}, row{"row"};
  Func result{"result"};
};

// result(i, j) is element j of the line that starts at lines(i).
struct Transpose {
  explicit Transpose(const Type& type) : side(kZippedBytes / type.bytes()) {
    const ImageParam source = in.dense(type, 1, "source"), lines = in.dense(Int(32), 1, "lines");
    block(i, j) = source(as_offset(lines(i)) + j);
    result(i, j) = block(i, j);
    require_whole_vectors(result.output_buffer(), side);
  }

  int side;
  Signature in;
  Var i{"i"}, j{"j"};
  Func block{"block"}, result{"result"};
};

// Makes levels the batch's elements, with any strides and lengths. With uint8 it is a copy. The
// last dimension goes from patch to patch.
struct Finish {
  explicit Finish(const Element& type) {
    const ImageParam mean = in.dense(Float(32), 2, "mean"),
                     deviation = in.dense(Float(32), 2, "deviation");
    result(x, plane, y, patch) =
        normalise(in, type, source(x, plane, y, patch), mean(x, plane), deviation(x, plane));
    allow_any_strides(result.output_buffer());
  }

  Signature in;
  ImageParam source = in.strided(UInt(8), 4, "source");
  Var x{"x"}, plane{"plane"}, y{"y"}, patch{"patch"};
  Func result{"result"};
};

}  // namespace halokern::gen::pictures
