// A task takes tiles of points. It fills a tile's table of windows once, and then goes through the
// channels. The last vector of a list is shifted inwards, so the wrapper gives one or more.
#include "generators/sampling/samples.h"
#include "generators/sampling/scatter.h"
#include "schedules/loops.h"

namespace halokern::gen::cpu {

using namespace Halide;

namespace {

constexpr int kPointsOfAPrefetch = 8;

int corners_of(const Spec& spec) {
  return static_cast<int>(std::pow(spec.form.taps, spec.form.axes));
}

struct Tiling {
  // A point has `bytes` in the largest intermediate. Halide takes one over 16 KiB from the heap.
  Tiling(const Spec& spec, Knobs& knobs, int bytes) {
    const int most = std::min(8192 / bytes, 512);
    const int native = spec.target.natural_vector_size<float>();
    lanes = knobs.fix("lanes", spec.form.layout == Layout::Strided ? 1 : native);
    points = knobs.get("tile_width", most, {most / 4, most / 2});
    knobs.offer("task_size", 16384, {4096, 65536});
  }

  int lanes, points;
};

void keep_for_tile(Func f, const LoopLevel& tile, const Window& window, const Tiling& tiling) {
  f.compute_at(tile)
      .store_in(MemoryType::Stack)
      .bound_storage(window.points.point, tiling.points + tiling.lanes)
      .bound_extent(window.points.image, 1)
      .never_partition_all();
}

void fill_table(Window& window, const LoopLevel& tile, const Tiling& tiling) {
  Points& points = window.points;
  keep_for_tile(window.table, tile, window, tiling);
  window.table.vectorize(points.point, tiling.lanes, kShiftInwards);
  for (const Func& f : {points.coordinates, window.positions})
    keep_in_registers(f, {window.table, points.point}, {{points.point, tiling.lanes}});

  window.positions.specialize(window.reflects);
  points.coordinates.specialize(points.is_affine);
  if (tiling.lanes == 1) return;
  auto specialize = [&](Stage stage, const ImageParam& grid) {
    stage.specialize(grid.dim(0).stride() == 1 && grid.dim(1).stride() == window.axes);
    stage.specialize(grid.dim(1).stride() == 1);
  };
  if (points.may_be_narrow)
    specialize(points.coordinates.specialize(points.is_narrow), points.narrow);
  specialize(points.coordinates.specialize(!points.is_narrow), points.wide);
}

// Leaves the loops `vector` within a tile and `lane` within that, and gives the tile's level.
LoopLevel share_tiles(Func result, const Texels& texels, const Tiling& tiling,
                      const Expr& tiles_per_task, const Var& vector, const Var& lane) {
  Var tile("tile"), task("task");
  result.split(texels.point, vector, lane, tiling.lanes, kShiftInwards)
      .split(vector, tile, vector, tiling.points / tiling.lanes, kGuard);
  result.split(fuse_exactly(result, {tile, texels.image}), task, tile, tiles_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  return {result, tile};
}

// Copies one channel of a tile's windows side by side. A row of a window is one load, and the loop
// is so short that many are in flight.
void load_rows(Texels& texels, const LoopLevel& channel, const Tiling& tiling) {
  const Window& window = texels.window;
  if (tiling.lanes == 1) return;
  keep_for_tile(texels.loaded, channel, window, tiling);
  texels.loaded.reorder_storage(texels.x, texels.point, texels.y, texels.z, texels.channel)
      .bound(texels.x, 0, window.taps)
      .bound(texels.y, 0, window.taps)
      .bound(texels.z, 0, window.side(2))
      .bound_extent(texels.channel, 1)
      .unroll(texels.y)
      .unroll(texels.z);
  Stage contiguous =
      window.taps > 1 ? texels.loaded.specialize(window.is_contiguous) : texels.loaded;
  contiguous.vectorize(texels.x).unroll(texels.point, kPointsOfAPrefetch, kShiftInwards);
  if (window.taps > 1) texels.loaded.unroll(texels.x);
}

Kernel finish(const Func& result, const Signature& in) {
  return {result,
          in,
          {branch_on_strides({result.name(), "grad_output"}),
           prefetch_next_tile("input", kPointsOfAPrefetch), divide_by_multiplying()}};
}

}  // namespace

Kernel sampling_forward(const Spec& spec, Knobs& knobs) {
  Samples k(spec);
  Texels& texels = k.texels;
  const Tiling tiling(spec, knobs, corners_of(spec) * spec.type(0).bytes());
  Var vector("vector"), lane("lane");
  fill_table(texels.window, share_tiles(k.result, texels, tiling, k.tiles_per_task, vector, lane),
             tiling);
  if (spec.form.runs_along_channels()) {
    k.result.vectorize(texels.channel, tiling.lanes, kShiftInwards).never_partition_all();
  } else {
    k.result.reorder(lane, vector, texels.channel).vectorize(lane);
    load_rows(texels, {k.result, texels.channel}, tiling);
  }
  return finish(k.result, k.in);
}

Kernel sampling_labels(const Spec& spec, Knobs& knobs) { return sampling_forward(spec, knobs); }

Kernel sampling_slopes(const Spec& spec, Knobs& knobs) {
  const Tiling tiling(spec, knobs, corners_of(spec) * position_type(spec).bytes());
  const bool along_channels = spec.form.runs_along_channels();
  const int team = along_channels ? tiling.lanes : 1;
  Slopes k(spec, team);
  Texels& texels = k.texels;
  const Window& window = texels.window;
  const Var &x = texels.x, &y = texels.y, &z = texels.z, &point = texels.point;

  Var vector("vector"), lane("lane");
  const LoopLevel tile = share_tiles(k.result, texels, tiling, k.tiles_per_task, vector, lane);
  k.result.bound(k.axis, 0, window.axes).reorder(lane, k.axis).unroll(k.axis).vectorize(lane);
  fill_table(texels.window, tile, tiling);
  k.shares.compute_at(k.result, vector)
      .store_in(MemoryType::Stack)
      .bound_extent(point, tiling.lanes)
      .vectorize(along_channels ? k.member : point);

  k.products.bound(k.member, 0, team);
  for (int axis = 0; axis < 3; ++axis)
    k.products.bound(std::array{x, y, z}[axis], 0, window.side(axis));
  Stage update = k.products.update();
  if (along_channels) {
    k.products.compute_at(k.shares, point).store_in(MemoryType::Stack).vectorize(k.member);
    update.reorder(k.member, x, y, z, k.step.x, k.step.y).vectorize(k.member);
  } else {
    keep_for_tile(k.products, tile, window, tiling);
    k.products.reorder_storage(point, x, y, z).reorder(x, y, z, point);
    k.products.vectorize(point, tiling.lanes, kShiftInwards);
    update.split(point, point, lane, tiling.lanes, TailStrategy::ShiftInwardsAndBlend)
        .reorder(lane, x, y, z, point, k.step.x, k.step.y)
        .vectorize(lane);
    load_rows(texels, {k.products, k.step.y}, tiling);
    keep_in_registers(k.incoming, {k.products, point}, {{point, tiling.lanes}});
  }
  for (Stage stage : {Stage(k.products), update})
    stage.unroll(x).unroll(y).unroll(z).never_partition_all();
  return finish(k.result, k.in);
}

Kernel sampling_affine_sums(const Spec& spec, Knobs& knobs) {
  AffineSums k(spec);
  const int lanes = knobs.fix("lanes", 8), axes = k.lattice.axes;
  knobs.offer("task_size", 65536, {});
  Var lane("lane"), task("task"), tile("tile");
  k.result.bound(k.column, 0, axes + 1)
      .bound(k.axis, 0, axes)
      .split(k.part, k.part, lane, lanes, TailStrategy::RoundUp)
      .reorder(lane, k.column, k.axis, k.part)
      .vectorize(lane);
  k.result.split(fuse_exactly(k.result, {k.part, k.image}), task, tile, k.tiles_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  keep_in_registers(k.sums, {k.result, tile},
                    {{k.part, lanes}, {k.column, axes + 1}, {k.axis, axes}});
  k.sums.update()
      .reorder(k.part, k.column, k.axis, k.step)
      .vectorize(k.part)
      .unroll(k.column)
      .unroll(k.axis)
      .never_partition_all();
  return {k.result, k.in, {branch_on_strides({"slopes"}), divide_by_multiplying()}};
}

// A task takes whole groups, and has their sums in its thread's workspace.
Kernel sampling_scatter(const Spec& spec, Knobs& knobs) {
  const Tiling tiling(spec, knobs, corners_of(spec) * 8);
  const bool has_groups = spec.form.factor > 1;
  OrderedScatter k(spec);
  auto along_lanes = [&](Stage stage) {
    k.lanes % 4 == 0 ? stage.vectorize(k.lane) : stage.unroll(k.lane);
  };
  const int corners = corners_of(spec);

  Var task("task"), item("item"), within("within");
  k.result.bound(k.lane, 0, k.lanes);
  k.result.split(fuse_exactly(k.result, {k.group, k.image}), task, item, k.tiles_per_task, kGuard)
      .parallel(task)
      .never_partition_all();
  along_lanes(k.result);
  if (!has_groups) k.result.vectorize(k.pixel, tiling.lanes, kGuard);
  k.sums.compute_at(k.result, item).bound(k.lane, 0, k.lanes).never_partition_all();
  along_lanes(k.sums);
  if (k.lanes % 4 != 0) k.sums.vectorize(k.pixel, 8, TailStrategy::RoundUp);

  RVar tile("tile"), point("point_in_tile");
  k.sums.update()
      .split(k.each.y, tile, point, tiling.points, kGuard)
      .reorder(k.lane, k.each.x, point, tile)
      .never_partition_all();
  along_lanes(k.sums.update());
  if (corners <= 16) k.sums.update().unroll(k.each.x);
  fill_table(k.window, {k.sums, tile}, tiling);

  Func staged = has_groups ? k.weights : k.terms;
  keep_for_tile(staged, {k.sums, tile}, k.window, tiling);
  staged.bound(k.corner, 0, corners)
      .reorder_storage(k.point, k.corner)
      .split(k.point, k.point, within, tiling.lanes, kShiftInwards)
      .reorder(within, k.corner)
      .vectorize(within)
      .unroll(k.corner);
  if (has_groups) {
    along_lanes(k.incoming.compute_at(k.sums, point).store_in(MemoryType::Stack));
  } else {
    k.terms.bound(k.lane, 0, 1).bound_extent(k.group, 1);
    keep_in_registers(k.incoming, {k.terms, k.point}, {{k.point, tiling.lanes}});
  }
  return finish(k.result, k.in);
}

}  // namespace halokern::gen::cpu
