// Launches kernels of the map pattern.
#pragma once

#include "runtime/pointwise/operands.h"

namespace halokern::detail {

// Where a kernel that draws random numbers gets them.
struct RandomStream {
  std::uint64_t seed, offset, first_index;
  Operand state;
};

void run_map(Call& call, const Kernel& kernel, const Types& types, const Ports& ports,
             const Scalars& scalars, const RandomStream* random = nullptr);

// Adds the inputs of a piece, then a flag for each optional factor.
class InputArguments {
 public:
  InputArguments(Arguments& arguments, const PointwiseOperands& operands, const Loops& piece,
                 const PerOperand& offsets);

 private:
  std::array<Buffer, kMaxOperands - 1> buffers_;
};

}  // namespace halokern::detail
