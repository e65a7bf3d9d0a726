#include "generators/logits/composition.h"

namespace halokern::gen {

using namespace Halide;

namespace {

constexpr int kPairedTaps = 4;

}  // namespace

Composition::Composition(const Spec& spec) {
  const Type type = spec.compute_type(), bits = Int(type.bits());
  const ImageParam before = in.dense(type, 2, "before"), after = in.dense(type, 2, "after");
  Expr inputs = in.integer("inputs"), start = in.integer("start"), stop = in.integer("stop"),
       outputs = in.integer("outputs");
  Expr group = in.integer("group"), taps = in.integer("taps");
  Expr in_pairs = in.scalar(Bool(), "in_pairs");

  // What an output reads between the two resizes, and where the taps of that start.
  auto between = [&](const Expr& output, const Expr& j) {
    return Gather::as_index(min(start + Gather::index_in(after(output, 0)) + j, stop - 1));
  };
  auto first_of = [&](const Expr& output, const Expr& j) {
    return Gather::index_in(before(between(output, j), 0));
  };
  Expr own = Gather::as_index(min(o, outputs - 1)), tap = row - 1;
  Expr first = select(in_pairs, first_of(own, min(row, 1)),
                      min(first_of(Gather::as_index(own & -group), 0), inputs - taps));

  Expr weight = cast(type, 0);
  for (int j = 0; j < 2; ++j) {
    Expr k = select(in_pairs, tap - 2 * j, first + tap - first_of(own, j));
    weight += select(k == 0 || k == 1,
                     after(own, 1 + j) * before(between(own, j), 1 + clamp(k, 0, 1)), 0);
  }
  result(o, row) = select(row == 0 || (in_pairs && tap == kPairedTaps), cast(bits, first),
                          tap < taps, reinterpret(bits, weight), 0);
  require_dense_rows(result.output_buffer());
}

Expr Composition::paired_index(const Gather& axis, const Expr& o, const Expr& k) {
  return Gather::index_in(axis.weight(o, select(k < 2, -1, kPairedTaps))) + k % 2;
}

}  // namespace halokern::gen
