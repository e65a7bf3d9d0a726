#include "generators/core/tiles.h"

namespace halokern::gen {

using namespace Halide;

Tiles::Tiles(const Func& element, const std::vector<ImageParam>& sources) {
  constexpr int kQuarters = 4, kSide = 16;
  auto extent = [&](int d) { return sources.front().dim(d).extent(); };
  Expr is_transposed = cast<bool>(0);
  for (const ImageParam& source : sources) {
    Expr across = source.dim(2).stride();
    is_transposed = is_transposed || (across > 0 && across < source.dim(0).stride());
  }
  Expr has_squares = is_transposed && extent(0) > 2 * kSide;
  Expr side = select(has_squares, kSide, extent(0));
  Expr across = select(has_squares, (extent(0) + kSide - 1) / kSide, 1);
  Expr quarter = (extent(2) + kQuarters - 1) / kQuarters;

  Var item("item");
  Expr items = extent(4), rest = item;
  std::vector<Expr> digits;
  for (const Expr& radix : {side, extent(1), quarter, across, extent(3)}) {
    digits.push_back(rest % radix);
    rest = rest / radix;
    items *= radix;
  }
  place(item) = Tuple(digits[3] * side + digits[0], digits[1], digits[2], digits[4], rest);

  store = RDom(0, kQuarters, 0, items, "store");
  std::vector<Expr> at = Tuple(place(store.y)).as_vector();
  guard(store, at[0], extent(0));
  // Past the end, a thread takes its first point again. That costs less than a branch, and is
  // right in place, as it loads all four before it stores.
  at[2] = select(at[2] + store.x * quarter < extent(2), at[2] + store.x * quarter, at[2]);
  for (int d = 0; d < element.dimensions(); ++d)
    at[d] = unsafe_promise_clamped(at[d], 0, extent(d) - 1);

  std::vector<Expr> nothing;
  for (const Type& type : element.types()) nothing.push_back(undef(type));
  result(element.args()) = Tuple(nothing);
  result(at) = element(at);
  start_at_zero(result.output_buffers().front());
  for (OutputImageParam buffer : result.output_buffers()) buffer.dim(0).set_stride(Expr());
}

}  // namespace halokern::gen
