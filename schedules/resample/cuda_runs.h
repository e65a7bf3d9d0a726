// What the kernels that move their tiles through shared memory have in common.
#pragma once

#include "generators/resample/frame.h"
#include "schedules/loops.h"

namespace halokern::gen::cuda {

inline Func in_registers(Func f, const Halide::LoopLevel& level) {
  return f.compute_at(level).store_in(Halide::MemoryType::Stack);
}

inline Func in_shared_memory(Func f, const Halide::LoopLevel& block) {
  return f.compute_at(block).store_in(Halide::MemoryType::GPUShared);
}

inline void in_every_thread(const Func& origin, const Frame& frame,
                            const Halide::LoopLevel& block) {
  in_registers(origin, block).update().allow_race_conditions().gpu_threads(frame.every_thread);
}

// Shares one loop of `f` among a block's threads.
inline void deal_to_threads(Func f, const Var& loop, const Var& thread, const Expr& threads) {
  const Var turn("turn");
  f.split(loop, turn, thread, threads, kGuard)
      .reorder(turn, thread)
      .gpu_threads(thread)
      .never_partition_all();
}

inline Halide::Stage copy_runs(Runs& runs, Func to) {
  const auto& at = runs.loops;
  return to.update()
      .allow_race_conditions()
      .vectorize(at.lane)
      .unroll(at.kind)
      .gpu_threads(at.thread)
      .never_partition_all();
}

// The guarded loop ends at its guard. With `stages_first`, several stages fill shared memory
// before any reads it.
inline Kernel with_tile_passes(const Func& result, const Signature& in, const RVar& guarded,
                               bool stages_first) {
  Kernel kernel{result,
                in,
                {resolve_register_indices(), end_loops_at_their_guards({guarded.name()}),
                 drop_idle_barriers()}};
  if (stages_first) kernel.passes.push_back(join_producers());
  kernel.passes.insert(kernel.passes.end(),
                       {compute_on_the_host(), copy_asynchronously(), divide_by_multiplying(),
                        widen_accesses(), step_shared_addresses()});
  kernel.stays_rolled = true;
  return kernel;
}

}  // namespace halokern::gen::cuda
