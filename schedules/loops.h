// Small helpers that the schedules share.
#pragma once

#include "generators/spec.h"

namespace halokern::gen {

constexpr auto kGuard = Halide::TailStrategy::GuardWithIf;
constexpr auto kShiftInwards = Halide::TailStrategy::ShiftInwards;

// Fuses adjacent loops, given from the innermost, into one.
inline Var fuse_all(Halide::Stage stage, const std::vector<Var>& loops) {
  Var fused("fused");
  stage.fuse(loops[0], loops[1], fused);
  for (size_t i = 2; i < loops.size(); ++i) stage.fuse(fused, loops[i], fused);
  return fused;
}

}  // namespace halokern::gen
