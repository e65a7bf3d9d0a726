#include "generators/pointwise/sum.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using math::tree_sum;

namespace {

constexpr int kAccumulatorsPerBundle = 16;

}  // namespace

Sum::Sum(const Map& map, int lanes, int accumulators)
    : lanes(lanes), accumulators(accumulators), bundles(accumulators / kAccumulatorsPerBundle) {
  Expr width = map.in.integer("width"), height = map.in.integer("height"),
       depth = map.in.integer("depth"), steps = map.in.integer("steps");
  Expr scale = map.scalar("scale");

  Func term("term");
  term(map.axes()) = map.value();

  step = RDom(0, steps, "step");
  Expr vectors_per_row = (width + lanes - 1) / lanes;
  Expr vector = (chunk * steps + step) * accumulators + accumulator;
  Expr row = vector / vectors_per_row;
  Expr x = vector % vectors_per_row * lanes + lane;
  step.where(row < height * depth);
  step.where(likely(x < width));  // so that whole vectors take a path without masks

  // The depth counts all further dimensions.
  std::vector<Expr> at = {x, row % height, row / height};
  for (int d = 2; d + 1 < term.dimensions(); ++d) {
    Expr extent = map.sources.front().dim(d).extent();
    at.push_back(at[d] / extent);
    at[d] = at[d] % extent;
  }

  lane_sums(lane, accumulator, chunk) = cast(map.spec.compute_type(), 0);
  lane_sums(lane, accumulator, chunk) += term(at);
  accumulator_sums(accumulator, chunk) =
      tree_sum(0, lanes, [&](int i) -> Expr { return lane_sums(i, accumulator, chunk); });
  bundle_sums(bundle, chunk) = tree_sum(0, kAccumulatorsPerBundle, [&](int i) -> Expr {
    return accumulator_sums(i * bundles + bundle, chunk);
  });
  Expr total = tree_sum(0, bundles, [&](int i) -> Expr { return bundle_sums(i, chunk); });
  result(chunk) = map.output_type().round(scale * total);
  require_dense_rows(result.output_buffer());
}

}  // namespace halokern::gen
