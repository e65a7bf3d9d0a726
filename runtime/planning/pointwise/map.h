// Launches kernels of the map pattern.
#pragma once

#include "runtime/planning/pointwise/operands.h"

namespace halokern::detail {

// Where a kernel that draws random numbers gets them.
struct RandomStream {
  std::uint64_t seed, offset, first_index;
  Operand state;
};

void run_map(Call& call, const PointwiseKernel& kernel, const Types& types, const Ports& ports,
             const Options& options, const RandomStream* random = nullptr);

}  // namespace halokern::detail
