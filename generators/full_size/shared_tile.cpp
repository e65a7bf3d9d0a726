#include "generators/full_size/shared_tile.h"

namespace halokern::gen {

using namespace Halide;

SharedTile::SharedTile(const Spec& spec, int threads, int block, int alignment, int parts)
    : BlockTile(spec, 1, threads, block, alignment), alignment(alignment), parts(parts) {
  const Staging& s = staging;
  Expr x = Gather::as_index(tile % tiles_in_image * columns) + own_column();
  site.x = min(x, width - 1);
  is_inside = x < width;
  has_idle_pixels = true;

  Expr place = min(tile % tiles_in_image, tiles_in_row - 1);
  Expr first_vector = place * s.vector_step, first_run = place * s.run_step;
  along_ = {first_vector, min(source.dim(0).extent() / alignment - first_vector, s.length)};
  across_ = {first_run, min(source.dim(1).extent() - first_run, s.vectors / s.pitch)};

  // Past the source's end or the tile's a last vector repeats, since a branch would make each load
  // wait for the one before it.
  Expr own = as_vector(min(part * threads + thread, s.vectors - 1));
  Expr element = along_.first + min(own % s.pitch, along_.count - 1);
  Expr run = across_.first + min(own / s.pitch, across_.count - 1);
  loaded(lane, part, thread, tile) =
      source(Gather::as_index(element) * alignment + lane, Gather::as_index(run), 0, 0, site.n);

  const RDom& r = incoming = RDom(0, alignment, 0, parts, 0, threads, "incoming");
  staged(lane, vector, tile) = undef(type.storage);
  staged(r[0], with(own, {{part, r[1]}, {thread, r[2]}}), tile) = loaded(r[0], r[1], r[2], tile);
  staged.update().allow_race_conditions();
}

Expr SharedTile::as_vector(const Expr& index) const {
  return unsafe_promise_clamped(index, 0, staging.vectors - 1);
}

Expr SharedTile::place_of(const Expr& c) const {
  return unsafe_promise_clamped(own_column() * staging.pixel_stride + c * staging.class_stride, 0,
                                staging.vectors * alignment - 1);
}

Expr SharedTile::logit(const Expr& c) const {
  return type.widen(staged(place_of(c) % alignment, place_of(c) / alignment, tile));
}

Tile::Softmax SharedTile::softmax(const OfClass& weight) {
  define_partial(weight, member(), staging.team);
  auto of_member = [&](const Expr& index) {
    Expr place = index * columns + own_column();
    return partial(lane, unsafe_promise_clamped(place, 0, staging.turns * threads - 1), tile);
  };
  const RDom other(1, staging.team - 1, "other");
  joined(lane, column, tile) = of_member(0);
  joined(lane, column, tile) =
      merged(parts_of(joined(lane, column, tile)), {parts_of(of_member(other))});
  return softmax_of(parts_of(joined(lane, column, tile)));
}

// The members take blocks of classes in turn, and the last block is shifted inwards.
void SharedTile::store(const OfClass& value) {
  const Staging& s = staging;
  const Expr blocks = (classes + block - 1) / block;
  RDom& each = computing =
      RDom(0, block, 0, (blocks + s.team - 1) / s.team, 0, s.turns, 0, threads, "computing");
  auto at = [&](const Expr& e) {
    return with(e, {{lane, 0}, {column, each[2] * threads + each[3]}});
  };
  Expr first = (each[1] * s.team + at(member())) * block;
  each.where(first < classes);
  Expr c = min(first, classes - block) + each[0], place = at(place_of(c));
  values(lane, vector, tile) = undef(type.storage);
  values(place % alignment, place / alignment, tile) = at(type.round(value(c)));
  values.update().allow_race_conditions();

  RDom& r = outgoing = RDom(0, alignment, 0, parts, 0, threads, 0, tiles, "outgoing");
  auto of_tile = [&](const Expr& e) { return with(e, {{tile, r[3]}}); };
  Expr own = r[1] * threads + r[2];
  guard(r, own / s.pitch, of_tile(across_.count));
  guard(r, own % s.pitch, of_tile(along_.count));
  scatter(result,
          {Gather::as_index(of_tile(along_.first) + own % s.pitch) * alignment + r[0],
           Gather::as_index(of_tile(across_.first) + own / s.pitch), 0, 0, of_tile(site.n)},
          Tuple(Expr(values(r[0], as_vector(own), r[3]))));
  require_dense_rows(result.output_buffer(), alignment);
}

}  // namespace halokern::gen
