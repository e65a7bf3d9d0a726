#include "generators/logits/gradient.h"

#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

LogitGradient::LogitGradient(const Spec& spec, LogitBlock block, int band_rows)
    : Enlarged(spec, block),
      band_rows(band_rows),
      across(in.group("gradient"), "across", spec, Gather::Sum::Selecting),
      through(in.group("gradient"), "through", spec, Gather::Sum::Branching),
      step(0, block.rows, 0, iterations, "step"),
      gap(0, 2, 0, band_rows + 1, 0, through.taps(), "gap") {
  const Signature shared = in.group("gradient");
  run = spec.form.layout == Layout::Strided ? 1 : shared.integer("run");
  span = shared.integer("span");
  threads = shared.integer("threads");
  outer_ = {r, y, slice_, z, n};
  enlarge({start_of(r) + x, top_of(y), through.index(z, slice_), c, n}, block.rows,
          select(through.weight(z, slice_) != 0, top_of(y + 1), 0), y);
}

Expr LogitGradient::start_of(const Expr& index) const {
  return Gather::as_index(across.first(index * run)) / block.lanes * block.lanes;
}

Expr LogitGradient::top_of(const Expr& source_row) const {
  return gaps.start(clamp(source_row, 0, extent(1)));
}

void LogitGradient::define(const Expr& slope, const Expr& counts) {
  const Expr zero = cast(slope.type(), 0);
  auto at_step = [&](const Expr& value) {
    return with(value, {{row, step.x}, {iteration, step.y}});
  };
  guard_iterations(step, at_step);
  guard_rows(step, at_step);
  slopes(vars()) = select(counts && has_row(row), slope, 0);
  FuncRef share = shares(x, side, c, r, y, slice_, z, n);
  share = zero;
  Expr weight = select(side == 0, above_, below_);
  share = at_step(select(side == 0 || below_ != 0,
                         add_tap(share, weight, slopes(vars()), ZeroWeights::Absent), share));

  Expr above = band * band_rows + gap.y - 1, place = gap.y + gap.x - 1;
  sums(x, c, r, line, band, z, n) = zero;
  // The outer sides of the outer gaps are other bands', and add nothing here.
  FuncRef sum = sums(x, c, r, clamp(place, 0, band_rows - 1), band, z, n);
  sum = select(place >= 0 && place < band_rows,
               add_tap(sum, through.weight(z, gap.z), shares(x, gap.x, c, r, above, gap.z, z, n),
                       ZeroWeights::Absent),
               sum);

  result(x, y, z, c, n) = type.round(across.define({x, y, c, z, n}, x, [&](const Expr& k) {
    Expr within = unsafe_promise_clamped(across.first(x) - start_of(x / run) + k, 0, span - 1);
    return sums(Internal::is_const_one(run) ? k : within, c, x / run, y % band_rows, y / band_rows,
                z, n);
  }));
  allow_any_strides(result.output_buffer());
}

}  // namespace halokern::gen
