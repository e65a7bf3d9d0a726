// Small helpers that the schedules share.
#pragma once

#include "schedules/kernel.h"

namespace halokern::gen {

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kShiftInwards = Halide::TailStrategy::ShiftInwards;

// Fuses adjacent loops, given from the innermost, into one.
template <class Loop = Var>
Loop fuse_all(Halide::Stage stage, const std::vector<Loop>& loops) {
  Loop fused("fused");
  stage.fuse(loops[0], loops[1], fused);
  for (size_t i = 2; i < loops.size(); ++i) stage.fuse(fused, loops[i], fused);
  return fused;
}

// The same, where an intermediate is indexed by those loops. Halide has no exact bounds for nested
// `%`, so a split by 1 gives each of their values a name.
template <class Loop = Var>
Loop fuse_exactly(Halide::Stage stage, const std::vector<Loop>& loops) {
  std::vector<Halide::VarOrRVar> order;
  for (const Loop& loop : loops) {
    const Loop once(loop.name() + "_once");
    stage.split(loop, loop, once, 1,
                std::is_same_v<Loop, Var> ? Halide::TailStrategy::RoundUp : kGuard);
    order.emplace_back(once);
  }
  order.insert(order.end(), loops.begin(), loops.end());
  return fuse_all(stage.reorder(order), loops);
}

// The first dimension is the vector; an extent of 0 is left to bounds inference.
using RegisterBlock = std::vector<std::pair<Var, int>>;

// Computes one block of `f` at `level`. Its other dimensions are 1 long.
inline void keep_in_registers(Func f, const Halide::LoopLevel& level, const RegisterBlock& block) {
  f.compute_at(level).store_in(Halide::MemoryType::Stack);
  for (const Var& var : f.args()) {
    const auto sized = std::find_if(block.begin(), block.end(),
                                    [&](const auto& side) { return side.first.same_as(var); });
    const int extent = sized == block.end() ? 1 : sized->second;
    if (extent > 0) f.bound_extent(var, extent);
    if (sized != block.end()) sized == block.begin() ? f.vectorize(var) : f.unroll(var);
  }
}

// On a GPU, gives each thread `lanes` points of a loop, a block's width apart. It loads them all
// before it stores the first, which keeps enough narrow loads in flight. Only the stores are
// guarded, so `f` must clamp the outermost index of its loads.
inline void spread_over_threads(Halide::Func f, const Var& loop, int threads, int lanes) {
  Var block("block"), thread("thread"), lane("lane");
  f.split(loop, block, thread, threads, Halide::TailStrategy::PredicateStores)
      .split(block, block, lane, lanes, Halide::TailStrategy::RoundUp)
      .reorder(lane, thread)
      .vectorize(lane)
      .gpu_blocks(block)
      .gpu_threads(thread)
      .never_partition_all();
}

}  // namespace halokern::gen
