#include "generators/full_size/sums.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

namespace {

Tuple zeros_like(const std::vector<Expr>& terms) {
  return Tuple(std::vector<Expr>(terms.size(), cast(terms[0].type(), 0)));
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

// Makes `sums` those of the terms at the columns that `own` goes through.
void add_columns(const Tile& t, FuncRef sums, const std::vector<Expr>& terms, const Expr& own) {
  sums = zeros_like(terms);
  Tuple next = sums;
  for (size_t i = 0; i < terms.size(); ++i)
    next[i] += with(terms[i], {{t.column, unsafe_promise_clamped(own, 0, t.columns - 1)}});
  sums = next;
}

}  // namespace

void PixelSums::define(const PixelTerms& terms) {
  PixelTerms counted;
  for (const Expr& term : terms) counted.push_back(select(t.is_inside, term, 0));
  turn = RDom(0, t.columns / slots, "turn");
  add_columns(t, lane_sums(t.lane, slot, t.tile), counted, turn * slots + slot);
  slot_sums(slot, t.tile) = sum_of_lanes(lane_sums, t.lanes, {slot, t.tile});

  const RDom other(0, slots / bundles, "other");
  bundle_sums(bundle, t.tile) = zeros_like(terms);
  bundle_sums(bundle, t.tile) +=
      slot_sums(unsafe_promise_clamped(other * bundles + bundle, 0, slots - 1), t.tile);
  t.result(bundle, t.tile) = bundle_sums(bundle, t.tile);
  require_dense_rows(t.result.output_buffers().front());
}

void ClassSums::define(const ClassTerms& terms) {
  Expr index = min(round * adders + adder, t.classes * slices - 1);
  const std::vector<Expr> addends = terms(index / slices);
  pixel = RDom(0, t.columns / slices, "pixel");
  add_columns(t, tile_sums(t.lane, adder, round, t.tile), addends, pixel * slices + index % slices);

  step = RDom(0, steps, "step");
  group_sums(adder, round, group) = zeros_like(addends);
  group_sums(adder, round, group) +=
      sum_of_lanes(tile_sums, t.lanes, {adder, round, group * steps + step});

  store = RDom(0, rounds, 0, adders, 0, t.tiles / steps, "store");
  Expr stored = with(index, {{round, store[0]}, {adder, store[1]}});
  scatter(t.result,
          {Gather::as_index(stored % slices), Gather::as_index(store[2] % groups),
           Gather::as_index(stored / slices), Gather::as_index(store[2] / groups)},
          group_sums(store[1], store[0], store[2]));
  allow_any_strides(t.result.output_buffers().front());
}

}  // namespace halokern::gen
