// A tile is read and written a few classes at a time, so that each class is one long run. Between
// those, a vector of pixels goes through all its classes at once.
#include "generators/full_size/cached_tile.h"
#include "schedules/full_size/schedules.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

constexpr int kMostPixels = 2048, kMostTogether = 4;

int choose_lanes(const Spec& spec, Knobs& knobs) {
  knobs.fix("tile_width", kMostPixels);
  knobs.fix("planes", kMostTogether);
  knobs.offer("tile_kb", 256, {64, 128, 512});
  knobs.offer("task_size", 65536, {16384, 262144});
  if (spec.form.layout == Layout::Strided) return 1;
  const int vector = spec.target.natural_vector_size(spec.compute_type());
  return knobs.get("lanes", 2 * vector, {vector});
}

// Gives `stage` code of its own for each number of classes that are taken together.
void for_each_block(const CachedTile& t, Stage stage, const std::function<void(Stage)>& schedule) {
  for (int count = kMostTogether; count > 1; --count)
    schedule(stage.specialize(t.together == count));
}

// It has a block of classes for each pixel of the tile.
void keep_interleaved(const CachedTile& t, Func f, const LoopLevel& block) {
  f.compute_at(block)
      .store_in(MemoryType::Heap)
      .bound(t.member, 0, t.together)
      .bound(t.lane, 0, t.lanes)
      .bound(t.column, 0, t.columns)
      .bound_extent(t.block, 1)
      .bound_extent(t.tile, 1)
      .never_partition_all();
}

// A column's classes follow each other.
Func& keep_classes(const CachedTile& t, Func& f, const LoopLevel& tile) {
  return f.compute_at(tile)
      .store_in(MemoryType::Heap)
      .reorder_storage(t.lane, t.c, t.column)
      .bound(t.lane, 0, t.lanes)
      .bound(t.column, 0, t.columns)
      .bound(t.c, 0, t.classes)
      .bound_extent(t.tile, 1)
      .never_partition_all();
}

void copy_in_at(CachedTile& t, const LoopLevel& tile) {
  const RDom& r = t.incoming;
  Stage copy = keep_classes(t, t.widened, tile).update().vectorize(r[0]).never_partition_all();
  if (t.lanes == 1) return;
  for_each_block(t, copy.specialize(CachedTile::is_interleaved(t.source)),
                 [&](Stage own) { own.unroll(r[1]); });
  copy.specialize(t.source.dim(0).stride() == 1);
  keep_interleaved(t, t.packed, {t.widened, r[3]});
  for_each_block(t, t.packed, [&](Stage own) { own.vectorize(t.member).unroll(t.lane, 8); });
}

// `column` is the loop at which the formula turns to a vector of pixels.
void find_softmax_at(CachedTile& t, const LoopLevel& tile, const LoopLevel& column) {
  copy_in_at(t, tile);
  for (const Func& f : {t.largest, t.sums}) accumulate_pixels(t, f, column);
  fetch_at(t, column);
}

// The exponentials stay for it, and a few numbers for each pixel.
void prepare_second_pass(CachedTile& t, const LoopLevel& tile) {
  for (Func f : {t.largest, t.kept}) {
    f.compute_at(tile)
        .store_in(MemoryType::Stack)
        .bound(t.lane, 0, t.lanes)
        .bound(t.column, 0, t.columns)
        .bound_storage(t.column, kMostPixels / t.lanes)
        .bound_extent(t.tile, 1)
        .vectorize(t.lane)
        .never_partition_all();
  }
  copy_in_at(t, tile);
  t.largest.update().reorder(t.lane, t.largest.rvars()[0]).vectorize(t.lane).never_partition_all();
  keep_classes(t, t.exps, tile).reorder(t.lane, t.c, t.column).vectorize(t.lane);
  accumulate_pixels(t, t.sums, {t.kept, t.column});
  fetch_at(t, {t.kept, t.column});
}

Kernel finish_tiles(const Spec& spec, const Tile& t) {
  std::vector<std::string> of_pixels;
  for (const Argument& argument : t.in.arguments()) {
    if (argument.dimensions == 4) of_pixels.push_back(argument.name);
  }
  return {t.result,
          t.in,
          {store_in_passing(), branch_on_strides(of_pixels),
           transpose_by_butterflies(kMostTogether), divide_by_multiplying()},
          /*wide_offsets=*/spec.form.layout == Layout::Strided};
}

}  // namespace

Kernel tiled(TileFormula<PixelTerms> formula, const Spec& spec, Knobs& knobs) {
  CachedTile t(spec, choose_lanes(spec, knobs));
  PixelSums s(t, 1, t.columns);
  s.bundles = 1;
  s.define(formula(t, spec));
  Var task("task");
  t.result.bound(s.bundle, 0, 1)
      .split(t.tile, task, t.tile, t.tiles_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  const LoopLevel tile(t.result, s.bundle);
  keep_in_registers(s.bundle_sums, tile, {});
  accumulate_pixels(t, s.lane_sums, tile);
  find_softmax_at(t, tile, {s.lane_sums, s.turn});
  return finish_tiles(spec, t);
}

Kernel tiled(TileFormula<ClassTerms> formula, const Spec& spec, Knobs& knobs) {
  CachedTile t(spec, choose_lanes(spec, knobs));
  ClassSums s(t, /*together=*/1, t.lanes);
  s.slices = s.adders = 1;
  s.define(formula(t, spec));
  RVar task("task"), group("group");
  t.result.update()
      .split(s.store[3], task, group, t.tiles_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  s.group_sums.compute_at(t.result, group)
      .store_in(MemoryType::Stack)
      .bound(s.member, 0, 1)
      .bound(s.round, 0, s.rounds)
      .bound_storage(s.round, knobs.fix("rows", kMostSummedClasses))
      .bound_extent(s.group, 1)
      .update()
      .reorder(s.adder, s.member, s.round, s.step)
      .never_partition_all();
  accumulate_pixels(t, s.tile_sums, {s.group_sums, s.adder});
  prepare_second_pass(t, {s.group_sums, s.step});
  return finish_tiles(spec, t);
}

Kernel tiled(TileFormula<Tile::OfClass> formula, const Spec& spec, Knobs& knobs) {
  CachedTile t(spec, choose_lanes(spec, knobs));
  t.store(formula(t, spec));
  const RDom& r = t.outgoing;
  const OutputImageParam target = t.result.output_buffer();
  RVar task("task"), tile("tile");
  Stage store = t.result.update();
  store.split(r[4], task, tile, t.tiles_per_task, kGuard).parallel(task).never_partition_all();
  prepare_second_pass(t, {t.result, tile});
  if (t.lanes == 1) return finish_tiles(spec, t);

  for_each_block(t, store.specialize(CachedTile::is_interleaved(target)),
                 [&](Stage own) { own.vectorize(r[0]).unroll(r[1], 8); });
  Stage rows = store.vectorize(r[1]).specialize(target.dim(0).stride() == 1);
  keep_interleaved(t, t.interleaved, {t.result, r[3]});
  t.interleaved.reorder(t.lane, t.member).vectorize(t.lane);
  for_each_block(t, t.interleaved, [&](Stage own) { own.unroll(t.member); });
  t.values.compute_at(t.interleaved, t.column)
      .store_in(MemoryType::Stack)
      .bound_storage(t.member, kMostTogether)
      .vectorize(t.lane);
  if (!t.likely.defined()) return finish_tiles(spec, t);
  rows.specialize(t.likely);
  t.values.specialize(t.likely);
  return finish_tiles(spec, t);
}

}  // namespace halokern::gen::cpu
