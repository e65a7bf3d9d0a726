#include "schedules/core/cuda.h"

#include "generators/core/fill.h"
#include "generators/core/partial_sums.h"
#include "generators/core/repack.h"
#include "schedules/loops.h"

namespace halokern::gen::cuda {

Func schedule_tiles(Tiles tiles, int threads) {
  RVar block("block"), thread("thread");
  tiles.result.update()
      .allow_race_conditions()
      .vectorize(tiles.store.x)
      .gpu_tile(tiles.store.y, block, thread, threads, kGuard)
      .never_partition_all();
  tiles.place.compute_at(tiles.result, thread);
  return tiles.result;
}

Kernel repack(const Spec& spec, Knobs& /*knobs*/) {
  const Repack k(spec);
  return {schedule_tiles({k.result, {k.source}}, 256), k.in, {divide_by_multiplying()}};
}

Kernel resample_fill(const Spec& spec, Knobs& knobs) {
  Fill k(spec);
  spread_over_threads(k.result, fuse_all(k.result, {k.d0, k.d1, k.d2, k.d3}),
                      knobs.get("threads", 128, {256}), knobs.get("rows", 4, {2, 8}));
  return {k.result, k.in, {divide_by_multiplying()}, /*wide_offsets=*/true};
}

Kernel logits_partial_sums(const Spec& spec, Knobs& knobs) {
  PartialSums s(spec);
  Var task("task"), item("item");
  RVar load("load");
  const Var all = fuse_exactly(s.result, {s.i, s.k, s.c, s.n});
  s.result.gpu_tile(all, task, item, knobs.get("threads", 128, {64, 256}), kGuard)
      .never_partition_all();
  keep_in_registers(s.sums, {s.result, item}, {});
  s.sums.update().split(s.step, s.step, load, 32, kGuard).unroll(load);
  return {
      s.result, s.in, {resolve_register_indices(), drop_idle_barriers(), divide_by_multiplying()}};
}

}  // namespace halokern::gen::cuda
