// A block takes a tile.
#include "generators/full_size/shared_tile.h"
#include "schedules/full_size/schedules.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

std::unique_ptr<BlockTile> choose_tile(const Spec& spec, Knobs& knobs) {
  if (spec.form.layout == Layout::Strided)
    return std::make_unique<RegisterTile>(spec, 1, knobs.fix("threads", 128), 4);
  const int threads = knobs.get("threads", 256, {128});
  if (spec.form.layout == Layout::Unaligned) {
    const int lanes = knobs.get("lanes", 4, {2, 8});
    return std::make_unique<RegisterTile>(spec, lanes, threads, knobs.get("planes", 4, {2, 8}));
  }
  // A thread has all its vectors in flight at once, and two tiles fit any card's shared memory.
  knobs.offer("tile_kb", 22, {6, 11, 16});
  const int block = knobs.get("planes", 8, {4});
  const int alignment = knobs.fix("alignment", 16 / spec.type(0).bytes());
  return std::make_unique<SharedTile>(spec, threads, block, alignment,
                                      knobs.get("unroll_y", 1536 / threads, {3, 6, 12}));
}

Func& share_at(Func& f, const LoopLevel& block) {
  return f.compute_at(block)
      .store_in(MemoryType::GPUShared)
      .bound_extent(f.args().back(), 1)
      .never_partition_all();
}

// The first three loops are the lanes of a vector, the parts and the threads.
void copy_vectors(Func f, const RDom& r) {
  f.update().vectorize(r[0]).unroll(r[1]).gpu_threads(r[2]).never_partition_all();
}

void share_vectors(const SharedTile& t, Func f, const LoopLevel& block) {
  share_at(f, block).bound(t.lane, 0, t.alignment).bound(t.vector, 0, t.staging.vectors);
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
                    {{t.lane, t.alignment}, {t.part, t.parts}});
  Var thread("thread"), turn("turn");
  Func shared = t.partial.in();
  share_at(shared, block)
      .bound(t.lane, 0, 1)
      .bound(t.column, 0, t.staging.turns * t.threads)
      .split(t.column, turn, thread, t.threads, TailStrategy::RoundUp)
      .reorder(turn, thread)
      .gpu_threads(thread);
  accumulate_pixels(t, t.partial, {shared, turn});
  accumulate_pixels(t, t.joined, column);
}

// Each gives the loops over the tiles, and over a thread's pixels.
std::array<LoopLevel, 2> store_tile(RegisterTile& t) {
  const RDom& r = t.outgoing;
  t.result.update().vectorize(r[0]).gpu_threads(r[2]).gpu_blocks(r[3]).never_partition_all();
  return {LoopLevel(t.result, r[3]), LoopLevel(t.result, r[2])};
}

std::array<LoopLevel, 2> store_tile(SharedTile& t) {
  const LoopLevel block(t.result, t.outgoing[3]);
  copy_vectors(t.result, t.outgoing);
  t.result.update().gpu_blocks(t.outgoing[3]);
  share_vectors(t, t.values, block);
  Stage values = t.values.update();
  values.vectorize(t.computing[0]).gpu_threads(t.computing[3]).never_partition_all();
  if (t.likely.defined()) values.specialize(t.likely);
  return {block, LoopLevel(t.values, t.computing[2])};
}

Kernel finish_tiles(const Spec& spec, Knobs& knobs, const Tile& t, int staged_registers = 48) {
  const bool is_general = spec.form.layout == Layout::Strided;
  const int registers = spec.form.layout == Layout::Aligned ? staged_registers : 64;
  return {t.result,
          t.in,
          {resolve_register_indices(), store_in_passing(), divide_by_multiplying(),
           widen_accesses(), drop_idle_barriers()},
          /*wide_offsets=*/is_general,
          is_general ? 0 : knobs.get("registers", registers, {0, 40, 48, 64, 96})};
}

}  // namespace

Kernel tiled(TileFormula<PixelTerms> formula, const Spec& spec, Knobs& knobs) {
  const std::unique_ptr<BlockTile> tile = choose_tile(spec, knobs);
  BlockTile& t = *tile;
  PixelSums s(t);
  if (Internal::is_const(t.columns)) s.slots = t.columns;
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
  const std::unique_ptr<BlockTile> tile = choose_tile(spec, knobs);
  BlockTile& t = *tile;
  ClassSums s(t);
  s.define(formula(t, spec));
  knobs.fix("rows", kMostSummedClasses);
  t.result.update().gpu_blocks(s.store[2]).gpu_threads(s.store[1]).never_partition_all();
  share_at(s.group_sums, {t.result, s.store[2]})
      .bound(s.adder, 0, s.adders)
      .bound(s.round, 0, s.rounds)
      .align_storage(s.adder, 4)  // or a tile after it would lose its alignment
      .reorder(s.round, s.adder)
      .gpu_threads(s.adder)
      .update()
      .reorder(s.round, s.adder, s.step)
      .gpu_threads(s.adder)
      .never_partition_all();
  accumulate_pixels(t, s.tile_sums, {s.group_sums, s.round});

  const LoopLevel step(s.group_sums, s.step);
  Var thread("thread"), turn("turn");
  share_at(t.kept, step)
      .bound(t.lane, 0, t.lanes)
      .bound(t.column, 0, t.columns)
      .reorder_storage(t.column, t.lane)
      .split(t.column, turn, thread, min(t.columns, t.threads), TailStrategy::RoundUp)
      .reorder(t.lane, turn, thread)
      .vectorize(t.lane)
      .gpu_threads(thread);
  find_softmax_at(t, step, {t.kept, turn});
  return finish_tiles(spec, knobs, t, 64);
}

Kernel tiled(TileFormula<Tile::OfClass> formula, const Spec& spec, Knobs& knobs) {
  const std::unique_ptr<BlockTile> tile = choose_tile(spec, knobs);
  BlockTile& t = *tile;
  t.store(formula(t, spec));
  auto* staged = dynamic_cast<SharedTile*>(&t);
  const auto [block, column] =
      staged != nullptr ? store_tile(*staged) : store_tile(dynamic_cast<RegisterTile&>(t));
  accumulate_pixels(t, t.kept, column);
  find_softmax_at(t, block, column);
  return finish_tiles(spec, knobs, t);
}

}  // namespace halokern::gen::cuda
