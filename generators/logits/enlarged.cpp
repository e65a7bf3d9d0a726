#include "generators/logits/enlarged.h"

#include "generators/resample/tap.h"

namespace halokern::gen {

using namespace Halide;

Enlarged::Enlarged(const Spec& spec, LogitBlock block)
    : block(block),
      is_picture(spec.form.axes == 2),
      type(spec.type(0)),
      source(in.group("logits").strided(type.storage, 5, "source")),
      depth(in.group("logits"), spec, "depth"),
      horizontal(in.group("logits"), "horizontal", spec, Gather::Sum::Selecting, block.lanes,
                 block.lanes == 1 ? 2 : 1),
      gaps(in.group("logits"), spec),
      items_per_task(in.group("logits").integer("items_per_task")),
      iterations(in.group("logits").integer("iterations")) {
  if (block.lanes == 1) horizontal.limit_to_one_run();
}

Expr Enlarged::fetch(const Expr& value, const std::vector<Expr>& likely) {
  std::vector<Var> used;
  for (const Var& var : vars()) {
    if (Internal::expr_uses_var(value, var.name())) used.push_back(var);
  }
  Func values("fetched" + std::to_string(fetched.size()));
  values(used) = value;
  fetched.push_back({values, likely});
  return values(used);
}

void Enlarged::define_horizontal(const std::vector<Var>& vars, const Site& at) {
  Expr column = horizontal.first(at.x);
  if (block.lanes == 1) column = fetch(column);
  auto load = [&](const Expr& k, const Expr& z) {
    return type.widen(source(Gather::as_index(column) + horizontal.step(k), at.y,
                             Gather::as_index(z), min(at.c, extent(3) - 1), at.n));
  };
  if (is_picture) {
    horizontal.define(vars, at.x, [&](const Expr& k) { return load(k, 0); });
    return;
  }
  const auto [first, near, far] = depth(at.z);
  slices_ = {fetch(first), fetch(near), fetch(far)};
  horizontal.define(vars, at.x, [&](const Expr& k) {
    Expr next = load(k, min(slices_.first + 1, extent(2) - 1));
    Expr between =
        add_tap(slices_.near * load(k, slices_.first), slices_.far, next, ZeroWeights::Skipped);
    return block.lanes == 1 ? between : select(is_flat(), load(k, 0), between);
  });
}

void Enlarged::enlarge(const Site& first, const Expr& stride, const Expr& end,
                       const Expr& source_row) {
  site = first;
  site.y = clamp(source_row + side, 0, extent(1) - 1);
  define_horizontal(then_outer<Var>({x, side, c}), site);

  Expr top = first.y + iteration * stride;
  iteration_count(outer_) = (max(end - first.y, 0) + stride - 1) / stride;
  row_count(then_outer<Var>({iteration})) = end - top;
  site.y = Gather::as_index(min(top + row, end - 1));
  // The table runs past the last row, so these lie at constant offsets.
  above_ = fetch(gaps.above(Gather::as_index(top) + row));
  below_ = fetch(gaps.below(Gather::as_index(top) + row));
  auto row_at = [&](int i) { return horizontal(then_outer<Expr>({x, i, c})); };
  logit = add_tap(above_ * row_at(0), below_, row_at(1), ZeroWeights::Skipped);
}

void Enlarged::guard_iterations(RDom& loops, const std::function<Expr(const Expr&)>& place) const {
  guard(loops, place(iteration), place(iteration_count(outer_)));
}

void Enlarged::guard_rows(RDom& loops, const std::function<Expr(const Expr&)>& place) const {
  if (block.rows > 2) loops.where(place(has_row(row / 2 * 2)));
}

Expr Enlarged::has_row(const Expr& index) const {
  if (block.rows == 1) return Internal::const_true();
  return index == 0 || index < row_count(then_outer<Var>({iteration}));
}

}  // namespace halokern::gen
