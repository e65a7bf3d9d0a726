#include "generators/full_size/sums.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

namespace {

Tuple zeros_like(const std::vector<Term>& terms) {
  return Tuple(std::vector<Expr>(terms.size(), cast(terms[0].value.type(), 0)));
}

// The sums over the first dimension of `f`.
Tuple sum_of_lanes(const Func& f, int lanes, const std::vector<Expr>& rest) {
  std::vector<Expr> sums;
  sums.reserve(f.outputs());
  for (int part = 0; part < f.outputs(); ++part) {
    sums.push_back(math::tree_sum(0, lanes, [&](int lane) -> Expr {
      std::vector<Expr> at = rest;
      at.insert(at.begin(), lane);
      return f(at)[part];
    }));
  }
  return Tuple(sums);
}

// Makes `sums` those of the terms at the pixels that `lane` and `column` go through.
void add_pixels(const Tile& t, FuncRef sums, const std::vector<Term>& terms, const Expr& lane,
                const Expr& column) {
  sums = zeros_like(terms);
  Tuple next = sums;
  auto at = [&](const Expr& e) {
    return with(e, {{t.lane, lane}, {t.column, unsafe_promise_clamped(column, 0, t.columns - 1)}});
  };
  for (size_t i = 0; i < terms.size(); ++i)
    next[i] = select(at(terms[i].counts), next[i] + at(terms[i].value), next[i]);
  sums = next;
}

}  // namespace

void PixelSums::define(const PixelTerms& terms) {
  std::vector<Term> counted;
  for (const Expr& term : terms) counted.push_back({t.is_inside, term});
  add_pixels(t, lane_sums(t.lane, slot, t.tile), counted, t.lane, turn * slots + slot);
  slot_sums(slot, t.tile) = sum_of_lanes(lane_sums, t.lanes, {slot, t.tile});

  const RDom other(0, slots / bundles, "other");
  bundle_sums(bundle, t.tile) = zeros_like(counted);
  bundle_sums(bundle, t.tile) +=
      slot_sums(unsafe_promise_clamped(other * bundles + bundle, 0, slots - 1), t.tile);
  t.result(bundle, t.tile) = bundle_sums(bundle, t.tile);
  require_dense_rows(t.result.output_buffers().front());
}

// The last classes are shifted inwards, and only the new ones among them are stored.
void ClassSums::define(const ClassTerms& terms) {
  Expr index = min(round * adders + adder, (t.classes + together - 1) / together * slices - 1);
  Expr first = index / slices * together, c = min(first, t.classes - together) + member;
  const std::vector<Term> addends = terms(c);
  pixel = RDom(0, t.lanes / lanes, 0, t.columns / slices, "pixel");
  Expr column =
      t.rotates ? (pixel.y * slices + index) & (t.columns - 1) : pixel.y * slices + index % slices;
  add_pixels(t, tile_sums(t.lane, member, adder, round, t.tile), addends,
             lanes == t.lanes ? Expr(t.lane) : pixel.x, column);

  step = RDom(0, steps, "step");
  group_sums(adder, member, round, group) = zeros_like(addends);
  group_sums(adder, member, round, group) +=
      sum_of_lanes(tile_sums, lanes, {member, adder, round, group * steps + step});

  store = RDom(0, together, 0, rounds, 0, adders, 0, t.tiles / steps, "store");
  auto stored = [&](const Expr& e) {
    return with(e, {{round, store[1]}, {adder, store[2]}, {member, store[0]}});
  };
  if (together > 1) store.where(stored(Gather::as_index(c) >= first));
  scatter(t.result,
          {Gather::as_index(stored(index) % slices), Gather::as_index(store[3] % groups),
           Gather::as_index(stored(c)), Gather::as_index(store[3] / groups)},
          group_sums(store[2], store[0], store[1], store[3]));
  allow_any_strides(t.result.output_buffers().front());
}

}  // namespace halokern::gen
