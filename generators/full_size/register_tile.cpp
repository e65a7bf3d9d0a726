#include "generators/full_size/register_tile.h"

#include "generators/logits/softmax.h"

namespace halokern::gen {

using namespace Halide;

Tuple BlockTile::merged(const Running& own, const std::vector<Running>& others) {
  Running next = own;
  Expr& largest = next.back();
  for (const Running& other : others) largest = math::larger(largest, other.back());
  for (size_t i = 0; i + 1 < next.size(); ++i) {
    next[i] = own[i] * relative_exp(own.back(), largest);
    for (const Running& other : others) {
      Expr share = relative_exp(other.back(), largest);
      next[i] = other[i].defined() ? math::multiply_add(share, other[i], next[i]) : next[i] + share;
    }
  }
  return Tuple(next);
}

// A last block that is not whole goes to the last member.
void BlockTile::define_partial(const OfClass& weight, const Expr& member, const Expr& team) {
  const Expr zero = cast(type.compute, 0), whole = classes / block;
  Running start(weight ? 2 : 1, zero);
  start.push_back(SoftmaxStep::start(zero));
  partial(lane, column, tile) = Tuple(start);
  auto add = [&](const Expr& index, bool is_whole) {
    std::vector<Running> others;
    for (int i = 0; i < (is_whole ? block : block - 1); ++i) {
      Expr c = index * block + i, presence;
      if (!is_whole && i > 0) presence = cast(type.compute, c < classes), c = min(c, classes - 1);
      Running one = {presence, logit(c)};
      if (weight)
        one.insert(one.begin() + 1, presence.defined() ? presence * weight(c) : weight(c));
      others.push_back(one);
    }
    partial(lane, column, tile) = merged(parts_of(partial(lane, column, tile)), others);
  };

  RDom blocks(0, (whole + team - 1) / team, "blocks"), last(0, min(classes % block, 1), "last");
  if (!Internal::is_const_one(team)) {
    blocks.where(blocks * team + member < whole);
    last.where(member == team - 1);
  }
  add(blocks * team + member, true);
  add(whole + last, false);
}

RegisterTile::RegisterTile(const Spec& spec, int lanes, int threads, int block)
    : BlockTile(spec, lanes, threads, block) {
  columns = threads;
  Expr x = find_row() + lane * threads + column;
  site.x = min(x, width - 1);
  is_inside = x < width;
}

Expr RegisterTile::logit(const Expr& c) const {
  return type.widen(source(site.x, Gather::as_index(c), site.y, site.z, site.n));
}

Tile::Softmax RegisterTile::softmax(const OfClass& weight) {
  define_partial(weight, 0, 1);
  return softmax_of(parts_of(partial(lane, column, tile)));
}

void RegisterTile::store(const OfClass& value) {
  const RDom& r = outgoing = RDom(0, lanes, 0, classes, 0, threads, 0, tiles, "outgoing");
  auto at = [&](const Expr& e) { return with(e, {{lane, r[0]}, {column, r[2]}, {tile, r[3]}}); };
  scatter(result, {at(site.x), r[1], at(site.y), at(site.z), at(site.n)},
          Tuple(at(type.round(value(r[1])))));
  allow_any_strides(result.output_buffer());
}

}  // namespace halokern::gen
