#include "generators/logits/gradient.h"

#include "generators/patterns/buffers.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

LogitGradient::LogitGradient(const Spec& spec, Gather::Sum sum, LogitBlock block)
    : block(block),
      logits(in.group("gradient"), spec, block.lanes),
      across("across", spec, sum),
      down("down", spec, Gather::Sum::Branching),
      through("through", spec, Gather::Sum::Branching),
      gap(0, block.rows == 1 ? 1 : 2, 0, block.rows + 1, "gap") {
  const Signature shared = in.group("gradient");
  const TwoTaps vertical(shared, spec, "vertical");
  for (const Gather* gather : {&across, &down, &through}) shared.add_table_of(*gather);
  rows_per_task = shared.scalar(Int(32), "rows_per_task");
  run = spec.form.layout == Layout::Strided ? 1 : shared.scalar(Int(32), "run");
  span = shared.scalar(Int(32), "span");
  threads = shared.scalar(Int(32), "threads");

  auto inside = [&](const Expr& index) { return clamp(index, 0, logits.extent(1) - 1); };
  site = {start_of(r) + column, down.index(inside(y), down.tap.y), through.index(z, slice_), c, n};
  // A table may start an output's taps one row early, with a weight of 0.
  Expr is_early = vertical.weight(site.y, 0) == 0;
  down.tap.where(vertical.first(site.y) + select(is_early, 1, 0) == y);
  above_ = select(is_early, vertical.weight(site.y, 1), vertical.weight(site.y, 0));
  below_ = select(is_early, 0, vertical.weight(site.y, 1));

  logits.define_rows({column, side, c, r, y, slice_, z, n},
                     {site.x, inside(y + side), site.z, c, n});
  auto source_row = [&](int i) { return logits.horizontal({column, i, c, r, y, slice_, z, n}); };
  logit = add_tap(above_ * source_row(0), below_, source_row(1), ZeroWeights::Skipped);
}

Expr LogitGradient::start_of(const Expr& index) const {
  return Gather::as_index(across.first(index * run)) / block.lanes * block.lanes;
}

Expr LogitGradient::at_each_row(const Func& f, std::vector<Var> vars, const Expr& value) const {
  std::vector<Expr> at(vars.begin(), vars.end());
  at.emplace_back(down.tap.y);
  vars.emplace_back("tap");
  f(vars) = Internal::graph_substitute(down.tap.y.name(), vars.back(), value);
  return f(at);
}

Expr LogitGradient::once_a_pixel(const Expr& value) {
  kept.emplace_back("kept" + std::to_string(kept.size()));
  return at_each_row(kept.back(), {column, r, y, slice_, z, n}, value);
}

void LogitGradient::define(const Spec& spec, const Expr& slope) {
  const Expr zero = cast(slope.type(), 0);
  FuncRef share = shares(column, side, c, r, y, slice_, z, n);
  share = zero;
  share =
      add_tap(share, select(side == 0, above_, below_),
              at_each_row(slopes, {column, c, r, y, slice_, z, n}, slope), ZeroWeights::Skipped);
  through.define({column, side, c, r, y, z, n}, z,
                 [&](const Expr& k) { return shares(column, side, c, r, y, k, z, n); });

  // A lone row needs only the near side of its two gaps.
  const Expr near = block.rows == 1 ? 1 - gap.y : Expr(gap.x);
  sums(column, c, r, row, band, z, n) = zero;
  sums(column, c, r, Internal::simplify(gap.y + near), band, z, n) +=
      through({column, near, c, r, band * block.rows + gap.y - 1, z, n});

  result(x, y, z, c, n) = spec.type(0).round(across.define({x, y, c, z, n}, x, [&](const Expr& k) {
    Expr within = unsafe_promise_clamped(across.first(x) - start_of(x / run) + k, 0, span - 1);
    return sums(Internal::is_const_one(run) ? k : within, c, x / run, y % block.rows + 1,
                y / block.rows, z, n);
  }));
  allow_any_strides(result.output_buffer());
}

}  // namespace halokern::gen
