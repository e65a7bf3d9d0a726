#include "generators/full_size/shared_tile.h"

namespace halokern::gen {

using namespace Halide;

namespace {

constexpr int kStrip = 32;  // columns

}  // namespace

SharedTile::SharedTile(const Spec& spec, const BlockSizes& sizes, Copying copying)
    : BlockTile(spec, sizes), copying(copying) {
  require_dense_rows(source, copying.alignment);
}

// A batch's loads come before its first store, which would make the next load wait.
void SharedTile::stage(const Move& move) {
  loaded(lane, part, batch, thread, tile) = source(move.index);
  const RDom& r = incoming =
      RDom(0, copying.alignment, 0, copying.parts, 0, staging.batches, 0, threads, "incoming");
  const Expr place = with(in_run(move.vector, copying.alignment),
                          {{lane, r[0]}, {part, r[1]}, {batch, r[2]}, {thread, r[3]}});
  staged(element, tile) = undef(type.storage);
  staged(place, tile) = loaded(r[0], r[1], r[2], r[3], tile);
  staged.update().allow_race_conditions();
}

Expr SharedTile::in_run(const Expr& run, int length) const {
  const Expr runs = staging.vectors * (copying.alignment / length);
  return unsafe_promise_clamped(run, 0, runs - 1) * length + (length > 1 ? Expr(lane) : 0);
}

Expr SharedTile::logit(const Expr& c) const { return type.widen(staged(place_of(c), tile)); }

Tile::Softmax SharedTile::softmax(const OfClass& weight) {
  define_partial(weight, member(), staging.team);
  auto of_member = [&](const Expr& index) {
    return partial(lane, unsafe_promise_clamped(index * columns + own_column(), 0, threads - 1),
                   tile);
  };
  const RDom other(1, staging.team - 1, "other");
  joined(lane, column, tile) = of_member(0);
  joined(lane, column, tile) =
      merged(parts_of(joined(lane, column, tile)), {parts_of(of_member(other))});
  return softmax_of(parts_of(joined(lane, column, tile)));
}

// The members take as many blocks each, so the last ones are shifted inwards.
SharedTile::Blocks SharedTile::blocks_of_member() const {
  const Expr steps = (classes + block * staging.team - 1) / (block * staging.team);
  return {steps, min((member() * steps + step) * block, classes - block) + in_block};
}

PlanarTile::PlanarTile(const Spec& spec, const BlockSizes& sizes, Copying copying)
    : SharedTile(spec, sizes, copying) {
  const Expr start = shift_inwards(own_column() * lanes + lane, copying.alignment);
  rotates = true;

  const int columns_in_vector = copying.alignment / lanes, in_strip = kStrip / columns_in_vector;
  const Expr first_column = thread * columns_in_vector;
  const Expr vector = (first_column & (columns - 1)) / columns_in_vector;
  const Expr first_class = with(member(), {{column, first_column}});
  const Expr c = min(first_class + turn() * (staging.team * columns_in_vector), classes - 1);
  stage({{start + Gather::as_index(vector) * copying.alignment + lane, Gather::as_index(c), 0, 0,
          site.n},
         (vector / in_strip * classes + c) * in_strip + vector % in_strip});
}

Expr PlanarTile::place_of(const Expr& c) const {
  return in_run((own_column() / kStrip * classes + c) * kStrip + own_column() % kStrip, lanes);
}

void PlanarTile::store(const OfClass& value) {
  store_directly(value, blocks_of_member());
  require_dense_rows(result.output_buffer(), copying.alignment);
}

InterleavedTile::InterleavedTile(const Spec& spec, const BlockSizes& sizes, Copying copying)
    : SharedTile(spec, sizes, copying), start_(shift_inwards(Gather::as_index(own_pixel()))) {
  stage(move());
}

// Shared memory has a gap of one vector after every `length`.
SharedTile::Move InterleavedTile::move() const {
  const int alignment = copying.alignment;
  const Expr own = min(turn() * threads + thread, vectors() - 1);
  const Expr first = Gather::as_index(start_ * classes / alignment + own) * alignment;
  return {{first + lane, 0, 0, 0, site.n}, own + own / staging.length};
}

Expr InterleavedTile::place_of(const Expr& c) const {
  return in_run(own_pixel() * staging.pixel_stride + c, 1);
}

void InterleavedTile::store(const OfClass& value) {
  const Blocks blocks = blocks_of_member();
  compute(value, blocks, /*over_tiles=*/false);
  values(element, tile) = undef(type.storage);
  values(while_computing(place_of(blocks.c)), tile) =
      while_computing(rounded(lane, in_block, step, column, tile));
  values.update().allow_race_conditions();

  const RDom& r = outgoing = RDom(0, copying.alignment, 0, copying.parts, 0, staging.batches, 0,
                                  threads, 0, tiles, "outgoing");
  auto at = [&](const Expr& e) {
    return with(e, {{lane, r[0]}, {part, r[1]}, {batch, r[2]}, {thread, r[3]}, {tile, r[4]}});
  };
  const Move back = move();
  outgoing.where(at(turn() * threads + thread) < vectors());
  scatter(result, {at(back.index[0]), 0, 0, 0, at(site.n)},
          Tuple(Expr(values(at(in_run(back.vector, copying.alignment)), r[4]))));
  require_dense_rows(result.output_buffer(), copying.alignment);
}

}  // namespace halokern::gen
