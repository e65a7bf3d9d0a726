#include "generators/logits/gradient.h"

#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

LogitGradient::LogitGradient(const Spec& spec, LogitBlock block, int band_rows, int band_slices,
                             int group)
    : Enlarged(spec, block),
      band_rows(band_rows),
      band_slices(band_slices),
      across(in.group("gradient"), "across", spec, Gather::Sum::Selecting, group),
      through(in.group("gradient"), "through", spec, Gather::Sum::Branching),
      step(0, block.rows, 0, iterations, "step") {
  const Signature shared = in.group("gradient");
  groups_ = spec.form.layout == Layout::Strided ? 1 : shared.integer("run") / group;
  run = groups_ * group;
  lines = block.lanes > 1 ? min(band_rows, extent(1)) : band_rows;
  span = shared.integer("span");
  threads = shared.integer("threads");
  Expr slices = shared.integer("slices");
  RDom touching(0, 2, 0, is_picture ? 1 : 2, 0, lines + 1, 0, is_picture ? 1 : slices, "touching");
  side_of_gap = touching.x;
  side_of_slice = touching.y;
  gap = touching.z;
  slice = touching.w;
  // Where the rows shrink, most gaps have none.
  Expr above = band * band_rows + gap - 1;
  if (block.lanes > 1) touching.where(top_of(above) < top_of(above + 1));
  outer_ = {r, y, slice_, slab, n};

  Expr enlarged_z = 0, is_read = Internal::const_true();
  if (!is_picture) {
    Expr nearest = slab * band_slices, furthest = min(nearest + band_slices, extent(2)) - 1;
    Expr wanted = through.first(nearest) + slice_, end = through.first(furthest) + through.taps();
    enlarged_z = Gather::as_index(fetch(min(wanted, end - 1)));
    const auto [first, near, far] = depth(enlarged_z);
    is_read = fetch(wanted < end && first <= furthest && first + select(far != 0, 1, 0) >= nearest);
  }
  Expr column = Gather::as_index(fetch(start_of(r) / block.lanes)) * block.lanes + x;
  enlarge({column, top_of(y), enlarged_z, c, n}, block.rows, select(is_read, top_of(y + 1), 0), y);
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
  slopes(vars()) = slope;
  FuncRef share = shares(x, side, c, r, y, slice_, slab, n);
  share = zero;
  Expr weight = select(side == 0, above_, below_);
  share = at_step(select(counts && has_row(row) && (side == 0 || below_ != 0),
                         add_tap(share, weight, slopes(vars()), ZeroWeights::Absent), share));

  // What lies outside the band is its neighbours', and adds nothing here.
  Expr above = band * band_rows + gap - 1, place = gap + side_of_gap - 1;
  Expr level = 0, of_slice = cast(zero.type(), 1), is_inside = place >= 0 && place < lines;
  if (!is_picture) {
    level = with(slices_.first, {{slice_, slice}}) + side_of_slice - slab * band_slices;
    of_slice = with(select(side_of_slice == 0, slices_.near, slices_.far), {{slice_, slice}});
    is_inside = is_inside && level >= 0 && level < band_slices && of_slice != 0;
  }
  sums(x, c, r, line, layer, band, slab, n) = zero;
  FuncRef sum =
      sums(x, c, r, clamp(place, 0, lines - 1), clamp(level, 0, band_slices - 1), band, slab, n);
  Expr added = shares(x, side_of_gap, c, r, above, slice, slab, n);
  sum = select(is_inside, add_tap(sum, of_slice, added, ZeroWeights::Absent), sum);

  result(x, y, z, c, n) = type.round(across.define({x, y, c, z, n}, x, [&](const Expr& k) {
    Expr own = x / across.group / groups_;
    Expr within = unsafe_promise_clamped(across.first(x) - start_of(own) + k, 0, span - 1);
    return sums(Internal::is_const_one(groups_) ? k : within, c, own, min(y % band_rows, lines - 1),
                z % band_slices, y / band_rows, z / band_slices, n);
  }));
  allow_any_strides(result.output_buffer());
}

}  // namespace halokern::gen
