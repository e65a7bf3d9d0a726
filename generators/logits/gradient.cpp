#include "generators/logits/gradient.h"

#include "generators/patterns/buffers.h"
#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

LogitGradient::LogitGradient(const Spec& spec, int lanes)
    : lanes(lanes),
      logits(in.group("gradient"), spec, lanes),
      across("across", spec, Gather::Sum::Selecting),
      down("down", spec, Gather::Sum::Branching),
      through("through", spec, Gather::Sum::Branching) {
  const Signature shared = in.group("gradient");
  const TwoTaps vertical(shared, spec, "vertical");
  for (const Gather* gather : {&across, &down, &through}) shared.add_table_of(*gather);
  rows_per_task = shared.scalar(Int(32), "rows_per_task");
  run = spec.form.layout == Layout::Strided ? 1 : shared.scalar(Int(32), "run");
  span = shared.scalar(Int(32), "span");
  threads = shared.scalar(Int(32), "threads");

  site = {start_of(r) + column, down.index(y, down.tap.y), through.index(z, slice_), c, n};
  logits.define_rows({column, side, c, r, y, slice_, z, n},
                     {site.x, clamp(y + side - 1, 0, logits.extent(1) - 1), site.z, c, n});
  Expr starts_above = vertical.first(site.y) < y;
  auto row = [&](int i) { return logits.horizontal({column, i, c, r, y, slice_, z, n}); };
  for (int tap = 0; tap < 2; ++tap) {
    logit = add_tap(logit, vertical.weight(site.y, tap),
                    select(starts_above, row(tap), row(tap + 1)), ZeroWeights::Skipped);
  }
}

Expr LogitGradient::start_of(const Expr& index) const {
  return Gather::as_index(across.first(index * run)) / lanes * lanes;
}

Expr LogitGradient::once_a_pixel(const Expr& value) {
  const Var tap("row");
  const Func& f = kept.emplace_back("kept" + std::to_string(kept.size()));
  f(column, r, tap, y, slice_, z, n) = Internal::substitute(down.tap.y.name(), tap, value);
  return f(column, r, down.tap.y, y, slice_, z, n);
}

void LogitGradient::define(const Spec& spec, const Expr& slope) {
  down.define({column, c, r, y, slice_, z, n}, y, [&](const Expr& /*tap*/) { return slope; });
  sums(column, c, r, y, z, n) = through.define(
      {column, c, r, y, z, n}, z, [&](const Expr& k) { return down({column, c, r, y, k, z, n}); });
  result(x, y, z, c, n) = spec.type(0).round(across.define({x, c, y, z, n}, x, [&](const Expr& k) {
    Expr within = unsafe_promise_clamped(across.first(x) - start_of(x / run) + k, 0, span - 1);
    return sums(Internal::is_const_one(run) ? k : within, c, x / run, y, z, n);
  }));
  allow_any_strides(result.output_buffer());
}

}  // namespace halokern::gen
