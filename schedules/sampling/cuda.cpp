// A thread has one point, whose window stays in its registers.
#include "generators/sampling/samples.h"
#include "generators/sampling/scatter.h"
#include "schedules/loops.h"

namespace halokern::gen::cuda {

using namespace Halide;

namespace {

constexpr int kThreads = 256;

void keep_window(Window& window, const LoopLevel& thread) {
  for (const Func& f : {window.points.coordinates, window.positions, window.table})
    keep_in_registers(f, thread, {});
  window.positions.specialize(window.reflects);
  window.points.coordinates.specialize(window.points.is_affine);
}

// Gives each thread one turn of these loops, of which the first is the innermost.
Var one_for_each_thread(Func f, const std::vector<Var>& loops, int threads) {
  Var block("block"), thread("thread");
  f.gpu_tile(fuse_exactly(f, loops), block, thread, threads, kGuard).never_partition_all();
  return thread;
}

// The channels that a thread loads at once. Contiguous ones move 16 bytes, and others fill about 32
// registers.
int channel_lanes(const Spec& spec, Knobs& knobs) {
  if (spec.form.layout == Layout::Strided) return knobs.fix("lanes", 1);
  if (spec.form.runs_along_channels()) return knobs.fix("lanes", 16 / spec.type(0).bytes());
  return knobs.get("lanes", spec.form.taps == 4 ? 2 : 4, {2, 4, 8});
}

Kernel finish(const Func& result, const Signature& in) {
  return {result,
          in,
          {resolve_register_indices(), divide_by_multiplying(), widen_accesses(),
           keep_products_apart(), drop_idle_barriers()}};
}

Kernel finish_scatter(FixedPointScatter& k, const LoopLevel& point) {
  keep_window(k.window, point);
  keep_in_registers(k.scaled, point, {});
  Kernel kernel = finish(k.result, k.in);
  kernel.passes.push_back(branch_in_atomics());
  return kernel;
}

}  // namespace

// A vector of channels has all its loads in flight before its first store.
Kernel sampling_forward(const Spec& spec, Knobs& knobs) {
  const int lanes = channel_lanes(spec, knobs), threads = knobs.get("threads", kThreads, {128});
  const bool along_channels = spec.form.runs_along_channels();
  Samples k(spec, along_channels ? lanes : 1);
  const Var &channel = k.texels.channel, &point = k.texels.point, &image = k.texels.image;

  Var lane("lane"), step("step"), member("member");
  k.result
      .split(channel, channel, lane, lanes, along_channels ? TailStrategy::RoundUp : kShiftInwards)
      .vectorize(lane);
  std::vector loops = {channel, point, image};
  if (!along_channels || spec.form.strided_store) {
    loops = {point, channel, image};
    // Two threads read a sector of each corner, which leaves a warp 16 points of each plane.
    if (along_channels) {
      k.result.split(channel, channel, member, 2, kGuard);
      loops.insert(loops.begin(), member);
    }
    const int steps = knobs.get("steps", lanes == 1 ? 8 : 4, {1, 2, 4, 8});
    k.result.split(channel, channel, step, steps, kGuard);
    std::vector<VarOrRVar> order = {step};
    order.insert(order.end(), loops.begin(), loops.end());
    k.result.reorder(order);
  }
  const Var thread = one_for_each_thread(k.result, loops, threads);
  keep_window(k.texels.window, {k.result, thread});
  return finish(k.result, k.in);
}

Kernel sampling_labels(const Spec& spec, Knobs& knobs) { return sampling_forward(spec, knobs); }

// With contiguous channels a team reads 64 bytes of each corner, and meets in shared memory.
Kernel sampling_slopes(const Spec& spec, Knobs& knobs) {
  const bool along_channels = spec.form.runs_along_channels();
  const int lanes = channel_lanes(spec, knobs), team = knobs.fix("group", along_channels ? 4 : 1);
  Slopes k(spec, team, lanes, along_channels ? lanes : 1);
  Texels& texels = k.texels;
  Window& window = texels.window;
  const Var &x = texels.x, &y = texels.y, &z = texels.z, &point = texels.point;

  k.result.bound(k.axis, 0, window.axes);
  LoopLevel thread;
  if (along_channels) {
    Var block("block"), within("within");
    k.result.split(point, block, within, kThreads / team, kGuard);
    const Var all = fuse_exactly(k.result, {block, texels.image});
    k.result.gpu_blocks(all).gpu_threads(k.axis, within).never_partition_all();
    k.shares.compute_at(k.result, all)
        .store_in(MemoryType::GPUShared)
        .bound(k.member, 0, team)
        .bound_storage(point, kThreads / team)
        .bound_extent(texels.image, 1)
        .gpu_threads(k.member, point);
    thread = {k.shares, k.member};
  } else {
    k.result.unroll(k.axis);
    thread = {k.result, one_for_each_thread(k.result, {point, texels.image}, kThreads)};
    keep_in_registers(k.shares, thread, {});
  }
  keep_window(window, thread);

  const RegisterBlock corners = {
      {k.member, 1}, {x, window.side(0)}, {y, window.side(1)}, {z, window.side(2)}};
  keep_in_registers(k.products, thread, corners);
  k.products.update()
      .reorder(k.member, x, y, z, k.step.x, k.step.y)
      .unroll(x)
      .unroll(y)
      .unroll(z)
      .unroll(k.step.x)
      .never_partition_all();
  RegisterBlock vectors = corners;
  vectors.front() = {texels.channel, lanes};
  keep_in_registers(texels.loaded, {k.products, k.step.y}, vectors);
  keep_in_registers(k.incoming, {k.products, k.step.y}, {vectors.front()});
  return finish(k.result, k.in);
}

Kernel sampling_affine_sums(const Spec& spec, Knobs& /*knobs*/) {
  AffineSums k(spec);
  const int axes = k.lattice.axes;
  k.result.bound(k.column, 0, axes + 1)
      .bound(k.axis, 0, axes)
      .reorder(k.column, k.axis, k.part)
      .unroll(k.column)
      .unroll(k.axis);
  const Var thread = one_for_each_thread(k.result, {k.part, k.image}, kThreads);
  keep_in_registers(k.sums, {k.result, thread},
                    {{k.part, 1}, {k.column, axes + 1}, {k.axis, axes}});
  k.sums.update()
      .reorder(k.column, k.axis, k.step)
      .unroll(k.column)
      .unroll(k.axis)
      .never_partition_all();
  return finish(k.result, k.in);
}

Kernel sampling_largest(const Spec& spec, Knobs& /*knobs*/) {
  Largest k(spec);
  keep_in_registers(k.largest,
                    {k.result, one_for_each_thread(k.result, {k.part, k.image}, kThreads)}, {});
  k.largest.update().unroll(k.step.x).never_partition_all();
  return finish(k.result, k.in);
}

// Neighbouring threads have the lanes of one point, so a warp's atomics fill whole sectors.
Kernel sampling_atomic_scatter(const Spec& spec, Knobs& knobs) {
  AtomicScatter k(spec);
  RVar block("block"), thread("thread");
  Stage adding = k.result.update().atomic(/*override_associativity_test=*/true);
  const RVar all = fuse_exactly<RVar>(adding, {k.each[1], k.each[2], k.each[3], k.each[4]});
  adding.gpu_tile(all, block, thread, knobs.get("threads", kThreads, {128}), kGuard)
      .unroll(k.each.x)
      .never_partition_all();
  return finish_scatter(k, {k.result, thread});
}

Kernel sampling_tiled_scatter(const Spec& spec, Knobs& knobs) {
  const int pixels = knobs.fix("tile_width", 4096), threads = knobs.get("threads", kThreads, {128});
  TiledScatter k(spec, pixels, threads);
  Var turn("turn"), thread("thread");
  k.result.bound(k.lane, 0, 1).split(k.pixel, k.tile, k.pixel, pixels, kGuard);
  const Var block = fuse_exactly(k.result, {k.tile, k.group, k.image});
  k.sums.compute_at(k.result, block).store_in(MemoryType::GPUShared).bound_storage(k.pixel, pixels);
  for (const Var& outer : {k.tile, k.group, k.image}) k.sums.bound_extent(outer, 1);
  for (Func f : {k.result, k.sums}) {
    f.split(k.pixel, turn, thread, threads, kGuard)
        .reorder(turn, thread)
        .gpu_threads(thread)
        .never_partition_all();
  }
  k.result.gpu_blocks(block);
  k.sums.update()
      .atomic(/*override_associativity_test=*/true)
      .gpu_threads(k.each.z)
      .unroll(k.each.x)
      .never_partition_all();
  return finish_scatter(k, {k.sums, k.each.y});
}

// For planes a thread takes a pixel's whole group, so that a warp writes a run of each plane.
Kernel sampling_finish(const Spec& spec, Knobs& /*knobs*/) {
  FinishedSums k(spec);
  if (spec.form.factor > 0) {
    require_whole_vectors(k.sums, spec.form.factor);
    k.result.bound(k.lane, 0, spec.form.factor).vectorize(k.lane);
    one_for_each_thread(k.result, {k.pixel, k.group, k.image}, kThreads);
  } else {
    spread_over_threads(k.result, fuse_all(k.result, {k.lane, k.pixel, k.group, k.image}), kThreads,
                        4);
  }
  return finish(k.result, k.in);
}

}  // namespace halokern::gen::cuda
