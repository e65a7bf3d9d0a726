#include "generators/full_size/register_tile.h"

#include "generators/logits/softmax.h"

namespace halokern::gen {

using namespace Halide;

Tuple BlockTile::merged(const Running& own, const std::vector<Running>& others) {
  Running next = own;
  Expr& largest = next.back();
  for (const Running& other : others) largest = math::larger(largest, other.back());
  for (size_t i = 0; i + 1 < next.size(); ++i) {
    if (!Internal::is_const_zero(own[i])) next[i] = own[i] * relative_exp(own.back(), largest);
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
  auto block_at = [&](const Expr& index, bool is_whole) {
    std::vector<Running> each;
    for (int i = 0; i < (is_whole ? block : block - 1); ++i) {
      Expr c = index * block + i, presence;
      if (!is_whole && i > 0) presence = cast(type.compute, c < classes), c = min(c, classes - 1);
      Running one = {presence, logit(c)};
      if (weight)
        one.insert(one.begin() + 1, presence.defined() ? presence * weight(c) : weight(c));
      each.push_back(one);
    }
    return each;
  };
  Running start(weight ? 2 : 1, zero);
  start.push_back(SoftmaxStep::start(zero));
  FuncRef running = partial(lane, column, tile);
  if (Internal::is_const(classes, block)) {
    running = merged(start, block_at(0, true));
    return;
  }

  RDom blocks(0, (whole + team - 1) / team, "blocks"), last(0, min(classes % block, 1), "last");
  if (!Internal::is_const_one(team)) {
    blocks.where(blocks * team + member < whole);
    last.where(member == team - 1);
  }
  running = Tuple(start);
  running = merged(parts_of(running), block_at(blocks * team + member, true));
  running = merged(parts_of(running), block_at(whole + last, false));
}

void BlockTile::compute(const OfClass& value, const Blocks& blocks, bool over_tiles) {
  rounded(lane, in_block, step, column, tile) = type.round(value(blocks.c));
  Region loops = {{0, lanes}, {0, block}, {0, blocks.steps}, {0, threads}};
  if (over_tiles) loops.emplace_back(0, tiles);
  computing = RDom(loops, "computing");
}

Expr BlockTile::while_computing(const Expr& e) const {
  const RDom& r = computing;
  const Expr inner = with(e, {{lane, r[0]}, {in_block, r[1]}, {step, r[2]}, {column, r[3]}});
  return r.dimensions() > 4 ? with(inner, {{tile, r[4]}}) : inner;
}

void BlockTile::store_directly(const OfClass& value, const Blocks& blocks) {
  compute(value, blocks, /*over_tiles=*/true);
  std::vector<Expr> place = {site.x, Gather::as_index(blocks.c), site.y, site.z, site.n};
  for (Expr& index : place) index = while_computing(index);
  scatter(result, place, Tuple(while_computing(rounded(lane, in_block, step, column, tile))));
}

RegisterTile::RegisterTile(const Spec& spec, const BlockSizes& sizes)
    : BlockTile(spec, sizes), layout_(spec.form.layout) {
  columns = threads;
  constrain(source);
  if (layout_ == Layout::Rows || layout_ == Layout::Interleaved) {
    shift_inwards(lane * threads + column);
    return;
  }
  Expr x = find_row() + lane * threads + column;
  site.x = min(x, width - 1);
  is_inside = x < width;
}

void RegisterTile::constrain(OutputImageParam tensor) const {
  allow_any_strides(tensor);
  if (layout_ == Layout::Rows) tensor.dim(0).set_stride(1);
  if (layout_ != Layout::Interleaved) return;
  tensor.dim(0).set_stride(classes);
  tensor.dim(1).set_stride(1);
  tensor.dim(4).set_stride(tensor.dim(4).stride() / classes * classes);
}

Expr RegisterTile::logit(const Expr& c) const {
  return type.widen(source(site.x, Gather::as_index(c), site.y, site.z, site.n));
}

Tile::Softmax RegisterTile::softmax(const OfClass& weight) {
  define_partial(weight, 0, 1);
  return softmax_of(parts_of(partial(lane, column, tile)));
}

void RegisterTile::store(const OfClass& value) {
  store_directly(value, {(classes + block - 1) / block, min(step * block + in_block, classes - 1)});
  constrain(result.output_buffer());
}

}  // namespace halokern::gen
