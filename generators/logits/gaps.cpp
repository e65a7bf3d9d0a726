#include "generators/logits/gaps.h"

namespace halokern::gen {

using namespace Halide;

namespace {

enum Field { kStart, kSourceRow, kAbove, kBelow };

}  // namespace

GapTable::GapTable(const Spec& spec) {
  const TwoTaps taps(in, spec, "vertical");
  Expr height = in.integer("height"), by_output = in.scalar(Bool(), "by_output");
  Expr search_steps = in.integer("search_steps");

  RDom halving(0, search_steps, "halving");
  start(i) = select(by_output, i, 0);
  Expr guess = clamp(start(i) + (1 << (search_steps - 1 - halving)), 1, height);
  start(i) = select(taps(guess - 1).first < i, guess, start(i));

  const Type type = spec.compute_type();
  auto stored = [&](const Expr& index) { return reinterpret(type, cast(Int(type.bits()), index)); };
  const auto [first, above, below] = taps(min(i, height - 1));
  result(i, field) =
      mux(field, {stored(start(i)), stored(select(by_output, first, i)), above, below});
  require_dense_rows(result.output_buffer());
  result.bound(field, 0, kBelow + 1);
}

Gaps::Gaps(const Signature& in, const Spec& spec)
    : table_(in.dense(spec.compute_type(), 2, "gap_table")) {}

Expr Gaps::start(const Expr& gap) const { return Gather::index_in(table_(gap, int{kStart})); }
Expr Gaps::source_row(const Expr& gap) const {
  return Gather::index_in(table_(gap, int{kSourceRow}));
}
Expr Gaps::above(const Expr& y) const { return table_(y, int{kAbove}); }
Expr Gaps::below(const Expr& y) const { return table_(y, int{kBelow}); }

}  // namespace halokern::gen
