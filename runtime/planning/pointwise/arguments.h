// All that a map or a sum may take. A kernel reads the fields that its generator names.
#pragma once

#include "runtime/core/arguments.h"
#include "runtime/core/kernel.h"

namespace halokern::detail {

struct PointwiseArguments {
  struct Tensor : Buffer {
    bool is_given = false;
  };

  PointwiseArguments(DType type, const Options& given) : options(type, given) {}

  int units_per_task = 1;
  Tensor input, target, weight, pos_weight, grad_output, output, output2;
  // What some kernels call their input.
  const Tensor &result = input, &noise = input, &partial_sums = input;
  Scalars options;

  // For random numbers; see Map::uniform.
  std::uint64_t first_index = 0, seed = 0, offset = 0;
  PerAxis<std::uint64_t> index_step{};
  int channels = 0, pixels = 0;
  Tensor state;

  // Where the chunk lies in a mask, from the start of its first block.
  Buffer mask;
  int first_bit = 0;
  Place bit_step{};

  // The chunk, for a kernel whose output has another shape: one that writes a mask, or a sum.
  int width = 0, height = 0, depth = 0;
  int items = 0;  // of the mask
  int steps = 0;  // of the sum
};

using PointwiseKernel = KernelOf<PointwiseArguments>;

}  // namespace halokern::detail
