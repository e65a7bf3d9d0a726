// The forward of a sampling, and its two gradients. Each takes its scratch memory for a chunk.
#pragma once

#include "runtime/planning/sampling/input.h"

namespace halokern::detail {

// An input with its channels last is sampled that way. If no kernel can then write the output's
// layout, each chunk is repacked while it is in the cache.
class Forward {
 public:
  Forward(const Sampler& of, const ConstTensorView& output);

  size_t bytes() const;
  void run(const ConstTensorView& output, std::byte* scratch) const;

 private:
  const Sampler& of_;
  const KernelOf<SamplesArguments>& kernel_;
  Input input_;
  int64_t points_at_once_, images_at_once_;
};

// The input's gradient on the CPU.
void add_in_order(const Sampler& of, const ConstTensorView& grad_output,
                  const ConstTensorView& grad_input);

// The same on CUDA.
class FixedPointSums {
 public:
  FixedPointSums(const Sampler& of, const ConstTensorView& grad_output,
                 const ConstTensorView& grad_input);

  size_t bytes() const { return bytes_of_sums() + 2 * bytes_of_parts(); }
  void run(const ConstTensorView& grad_output, const ConstTensorView& grad_input,
           std::byte* scratch) const;

 private:
  struct Chunk {
    const List &incoming, &result;
    Range images;
    const void* largest;  // of its first image
  };

  const void* find_largest(const List& incoming, Range images, Arena arena) const;
  FixedPointGroup fixed_point(const Chunk& chunk, Buffer& largest) const;
  void add_in_tiles(const Chunk& chunk) const;
  void add_in_memory(const Chunk& chunk, Range channels, std::byte* memory) const;
  size_t bytes_of_sums() const;
  size_t bytes_of_parts() const;

  const Sampler& of_;
  const Variant* tiled_;  // or null, for sums in scratch memory
  // Of a search for the largest, and of the sums.
  int64_t images_to_search_, images_at_once_, channels_at_once_;
};

// Of the grid, or of the affine matrix.
class PositionGradient {
 public:
  PositionGradient(const Sampler& of, const ConstTensorView& grad_output, DType gradient);

  size_t bytes() const;
  void run(const ConstTensorView& grad_output, const ConstTensorView& gradient,
           std::byte* scratch) const;

 private:
  void find_slopes(const List& incoming, Range points, Range images, const Buffer& target,
                   std::byte* scratch) const;
  void run_affine(const List& incoming, const ConstTensorView& grad_theta,
                  std::byte* scratch) const;
  size_t bytes_of_slopes() const;

  const Sampler& of_;
  DType real_;
  Input input_;
  // For a matrix: a chunk's points and images, and the partial sums of a chunk and of an image.
  int64_t points_at_once_, images_at_once_, parts_, all_parts_;
};

}  // namespace halokern::detail
