#include "generators/logits/forward.h"

namespace halokern::gen {

using namespace Halide;

Items::Items(const Spec& spec, LogitBlock block) : Enlarged(spec, block) {
  auto number = [&](const char* name) { return in.group("items").integer(name); };
  width_ = number("width");
  gaps_ = number("gaps");
  shares_ = number("shares");
  depth_ = number("depth");
  items_in_plane_ = number("in_plane");
  count_ = number("count");
}

void Items::enlarge(const std::vector<Var>& outer, const Expr& klass, const Expr& image) {
  outer_ = outer;
  Expr across = (width_ + block.lanes - 1) / block.lanes, line = item / across;
  Expr gap = Gather::as_index(line / shares_ % gaps_);
  const Site first{Gather::as_index(item % across) * block.lanes + x,
                   gaps.start(gap) + line % shares_ * block.rows,
                   is_picture ? 0 : Gather::as_index(line / shares_ / gaps_ % depth_), klass,
                   image};
  Enlarged::enlarge(first, shares_ * block.rows, gaps.start(gap + 1), fetch(gaps.source_row(gap)));
}

StoringItems::StoringItems(const Spec& spec, LogitBlock block)
    : Items(spec, block), store(0, block.lanes, 0, block.rows, 0, iterations, 0, count_, "store") {}

void StoringItems::scatter(const std::vector<Expr>& place, const Tuple& values) {
  auto stored = [&](const Expr& value) {
    return with(value,
                {{x, store[0]}, {row, store[1]}, {c, 0}, {iteration, store[2]}, {item, store[3]}});
  };
  guard_iterations(store, stored);
  store.where(stored(has_row(row)));
  if (block.lanes > 1) guard(store, stored(site.x), width_);

  std::vector<Expr> at, unset, parts;
  for (const Expr& index : place) at.push_back(stored(index));
  for (const Expr& value : values.as_vector()) {
    unset.push_back(undef(value.type()));
    parts.push_back(stored(value));
  }
  result(std::vector<Var>(place.size())) = Tuple(unset);
  result(at) = Tuple(parts);
  result.update().allow_race_conditions();
  // The other buffers take their bounds from the first.
  allow_any_strides(result.output_buffers().front());
}

LogitMap::LogitMap(const Spec& spec, LogitBlock block) : StoringItems(spec, block) {
  enlarge({item}, Gather::as_index(plane() % extent(3)), Gather::as_index(plane() / extent(3)));
}

void LogitMap::define(const Expr& value) {
  scatter({site.x, site.y, site.z, site.c, site.n}, Tuple(value));
}

Sweep::Sweep(const Spec& spec, LogitBlock block)
    : StoringItems(spec, block),
      blocks(0, (extent(3) + block.classes - 1) / block.classes, "blocks") {
  enlarge({item}, c, Gather::as_index(plane()));
  guard_rows(blocks, [](const Expr& same) { return same; });
}

Tuple Sweep::fold(Tuple state, const std::function<Tuple(const Tuple&)>& step) const {
  for (int i = 0; i < block.classes; ++i) {
    state = step(state);
    for (size_t part = 0; part < state.size(); ++part)
      state[part] = with(state[part], {{c, blocks * block.classes + i}});
  }
  return state;
}

Expr Sweep::fold(const Expr& start, const std::function<Expr(const Expr&)>& step) const {
  return fold(Tuple(start), [&](const Tuple& state) { return Tuple(step(state[0])); })[0];
}

Expr Sweep::presence() { return fetch(cast(logit.type(), clamp(extent(3) - c, 0, 1))); }

Expr Sweep::once(const Expr& value) {
  values(vars()) = value;
  return values(vars());
}

void Sweep::define(const Tuple& values) { scatter({site.x, site.y, site.z, site.n}, values); }

PlaneSums::PlaneSums(const Spec& spec, LogitBlock block) : Items(spec, block) {
  auto number = [&](const char* name) { return in.group("plane").integer(name); };
  Expr steps = number("steps");
  step = RDom(0, block.rows, 0, iterations, 0, steps, "step");
  Expr first = slot * number("slot_stride"), stride = number("step_stride");
  index_ = first + step.z * stride;
  enlarge({item, n}, c, n);
  auto place = [&](const Expr& value) { return at_step(value); };
  guard(step, step.z, min((max(items_in_plane_ - first, 0) + stride - 1) / stride, steps));
  guard_iterations(step, place);
  guard_rows(step, place);
}

Expr PlaneSums::at_step(const Expr& value) const {
  return with(value, {{row, step.x}, {iteration, step.y}, {item, index_}});
}

void PlaneSums::define(const std::vector<Expr>& terms) {
  const std::vector<Var> vars = {x, slot, c, n};
  sums(vars) = Tuple(std::vector<Expr>(terms.size(), cast(logit.type(), 0)));
  auto current = [&] { return terms.size() == 1 ? Tuple(Expr(sums(vars))) : Tuple(sums(vars)); };
  Expr is_inside = block.lanes == 1 ? has_row(row) : has_row(row) && site.x < width_;
  Tuple next = current();
  for (size_t i = 0; i < terms.size(); ++i)
    next[i] = at_step(select(is_inside, next[i] + terms[i], next[i]));
  sums(vars) = next;
  result(vars) = current();
  allow_any_strides(result.output_buffers().front());
}

}  // namespace halokern::gen
