// A block takes a tile.
#include "generators/full_size/shared_tile.h"
#include "schedules/full_size/schedules.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

bool is_staged(const Spec& spec) {
  return spec.form.layout == Layout::AlignedRows || spec.form.layout == Layout::AlignedChannels;
}

std::unique_ptr<BlockTile> choose_register_tile(const Spec& spec, Knobs& knobs, int lanes_if_few) {
  const Form& form = spec.form;
  if (form.layout == Layout::Strided)
    return std::make_unique<RegisterTile>(spec, BlockSizes{1, knobs.fix("threads", 128), 4});
  if (form.layout == Layout::Interleaved)
    knobs.fix("alignment", form.factor == 3 ? 1 : form.factor);
  const BlockSizes sizes = {knobs.get("lanes", form.factor > 0 ? lanes_if_few : 4, {2, 4, 8}),
                            knobs.get("threads", 256, {128}),
                            form.factor > 0 ? form.factor : knobs.get("planes", 4, {2, 8})};
  return std::make_unique<RegisterTile>(spec, sizes);
}

// With few classes, it is a thread's pixels that keep its loads in flight.
std::unique_ptr<BlockTile> choose_tile(const Spec& spec, Knobs& knobs, int lanes_if_few) {
  if (!is_staged(spec)) return choose_register_tile(spec, knobs, lanes_if_few);
  // A thread's pixels of one class fill a word of shared memory. Two tiles fit any card's shared
  // memory.
  const int bytes = spec.type(0).bytes();
  knobs.offer("tile_kb", 22, {6, 11, 16});
  const BlockSizes sizes = {knobs.get("lanes", 4 / bytes, {1, 2, 4}),
                            knobs.get("threads", 128, {64, 256}), knobs.get("planes", 4, {8})};
  const Copying copying = {knobs.fix("alignment", 16 / bytes), knobs.get("unroll_y", 6, {4, 12})};
  if (spec.form.runs_along_channels())
    return std::make_unique<InterleavedTile>(spec, sizes, copying);
  return std::make_unique<PlanarTile>(spec, sizes, copying);
}

Func& share_at(Func& f, const LoopLevel& block) {
  return f.compute_at(block)
      .store_in(MemoryType::GPUShared)
      .bound_extent(f.args().back(), 1)
      .never_partition_all();
}

// The first three loops are the lanes of a vector, the parts, the batches and the threads.
void copy_vectors(Func f, const RDom& r) {
  f.update().vectorize(r[0]).unroll(r[1]).gpu_threads(r[3]).never_partition_all();
}

void share_vectors(const SharedTile& t, Func f, const LoopLevel& block) {
  share_at(f, block).bound(t.element, 0, t.staging.vectors * t.copying.alignment);
}

// `column` is the loop at which a thread turns to a pixel.
void find_softmax_at(BlockTile& tile, const LoopLevel& block, const LoopLevel& column) {
  fetch_at(tile, column);
  auto* staged = dynamic_cast<SharedTile*>(&tile);
  if (staged == nullptr) return accumulate_pixels(tile, tile.partial, column);

  SharedTile& t = *staged;
  share_vectors(t, t.staged, block);
  copy_vectors(t.staged, t.incoming);
  keep_in_registers(t.loaded, {t.staged, t.incoming[2]},
                    {{t.lane, t.copying.alignment}, {t.part, t.copying.parts}});
  Func shared = t.partial.in();
  share_at(shared, block)
      .bound(t.lane, 0, t.lanes)
      .bound(t.column, 0, t.threads)
      .vectorize(t.lane)
      .gpu_threads(t.column);
  accumulate_pixels(t, t.partial, {shared, t.column});
  accumulate_pixels(t, t.joined, column);
}

// The loops over the tiles, and over the threads that compute their results.
struct Loops {
  LoopLevel block, column;
};

// A thread computes a block of classes into registers, and then stores it to `f`.
LoopLevel store_blocks(BlockTile& t, Func f, bool along_classes) {
  const RDom& r = t.computing;
  const RVar vector = r[along_classes ? 1 : 0], other = r[along_classes ? 0 : 1];
  f.update().reorder(vector, other).vectorize(vector).unroll(other).gpu_threads(r[3]);
  f.update().never_partition_all();
  RegisterBlock block = {{t.lane, t.lanes}, {t.in_block, t.block}};
  if (along_classes) {
    std::swap(block[0], block[1]);
    t.rounded.reorder(t.in_block, t.lane).reorder_storage(t.in_block, t.lane);
  }
  keep_in_registers(t.rounded, {f, r[2]}, block);
  if (t.likely.defined()) t.rounded.specialize(t.likely);
  return {f, r[3]};
}

Loops store_tile(BlockTile& tile, const Spec& spec) {
  auto* t = dynamic_cast<InterleavedTile*>(&tile);
  if (t == nullptr) {
    tile.result.update().gpu_blocks(tile.computing[4]);
    return {{tile.result, tile.computing[4]},
            store_blocks(tile, tile.result, spec.form.layout == Layout::Interleaved)};
  }
  const LoopLevel block(t->result, t->outgoing[4]);
  copy_vectors(t->result, t->outgoing);
  t->result.update().gpu_blocks(t->outgoing[4]);
  share_vectors(*t, t->values, block);
  return {block, store_blocks(*t, t->values, /*along_classes=*/false)};
}

Kernel finish_tiles(const Spec& spec, Knobs& knobs, const Tile& t, int staged_registers = 48) {
  const bool is_general = spec.form.layout == Layout::Strided;
  return {t.result,
          t.in,
          {resolve_register_indices(), store_in_passing(), divide_by_multiplying(),
           widen_accesses(), drop_idle_barriers()},
          /*wide_offsets=*/is_general,
          is_general ? 0
                     : knobs.get("registers",
                                 is_staged(spec) ? staged_registers
                                 : t.lanes > 4   ? 96
                                                 : 64,
                                 {0, 40, 48, 64, 96})};
}

}  // namespace

Kernel tiled(TileFormula<PixelTerms> formula, const Spec& spec, Knobs& knobs) {
  const std::unique_ptr<BlockTile> tile = choose_tile(spec, knobs, 8);
  BlockTile& t = *tile;
  PixelSums s(t, t.columns, 1);
  s.define(formula(t, spec));
  t.result.bound(s.bundle, 0, s.bundles)
      .gpu_blocks(t.tile)
      .gpu_threads(s.bundle)
      .never_partition_all();
  keep_in_registers(s.bundle_sums, {t.result, s.bundle}, {});
  const LoopLevel block(t.result, t.tile);
  share_at(s.slot_sums, block).bound(s.slot, 0, s.slots).gpu_threads(s.slot);
  accumulate_pixels(t, s.lane_sums, {s.slot_sums, s.slot});
  find_softmax_at(t, block, {s.lane_sums, s.turn});
  return finish_tiles(spec, knobs, t);
}

Kernel tiled(TileFormula<ClassTerms> formula, const Spec& spec, Knobs& knobs) {
  const std::unique_ptr<BlockTile> tile = choose_tile(spec, knobs, 2);
  BlockTile& t = *tile;
  ClassSums s(t,
              is_staged(spec) ? knobs.get("group", 4, {2})
                              : knobs.fix("group", std::max(spec.form.factor, 1)),
              /*lanes=*/1);
  s.define(formula(t, spec));
  knobs.fix("rows", kMostSummedClasses);
  knobs.offer("steps", 16, {4, 8, 32});
  t.result.update().gpu_blocks(s.store[3]).gpu_threads(s.store[2]).never_partition_all();
  share_at(s.group_sums, {t.result, s.store[3]})
      .bound(s.adder, 0, s.adders)
      .bound(s.member, 0, s.together)
      .bound(s.round, 0, s.rounds)
      .align_storage(s.adder, 4)  // or a tile after it would lose its alignment
      .reorder(s.member, s.round, s.adder)
      .unroll(s.member)
      .gpu_threads(s.adder)
      .update()
      .reorder(s.member, s.round, s.adder, s.step)
      .unroll(s.member)
      .gpu_threads(s.adder)
      .never_partition_all();
  keep_in_registers(s.tile_sums, {s.group_sums, s.round}, {{t.lane, 1}, {s.member, s.together}});
  s.tile_sums.update().reorder(s.member, s.pixel.x, s.pixel.y).unroll(s.member).unroll(s.pixel.x);

  const LoopLevel step(s.group_sums, s.step);
  share_at(t.kept, step)
      .bound(t.lane, 0, t.lanes)
      .bound(t.column, 0, t.columns)
      .bound_storage(t.column, t.threads)
      .vectorize(t.lane)
      .gpu_threads(t.column);
  find_softmax_at(t, step, {t.kept, t.column});
  return finish_tiles(spec, knobs, t, 64);
}

Kernel tiled(TileFormula<Tile::OfClass> formula, const Spec& spec, Knobs& knobs) {
  const std::unique_ptr<BlockTile> tile = choose_tile(spec, knobs, 4);
  BlockTile& t = *tile;
  t.store(formula(t, spec));
  const auto [block, column] = store_tile(t, spec);
  accumulate_pixels(t, t.kept, column);
  find_softmax_at(t, block, column);
  return finish_tiles(spec, knobs, t);
}

}  // namespace halokern::gen::cuda
