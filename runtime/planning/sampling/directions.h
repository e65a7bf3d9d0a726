// The forward of a sampling, and its two gradients. Each takes its scratch memory for a chunk.
#pragma once

#include "runtime/planning/sampling/lists.h"

namespace halokern::detail {

// An input with its channels last is sampled that way. If the output has another layout, each chunk
// is then repacked while it is in the cache.
class Forward {
 public:
  Forward(const Sampler& of, const ConstTensorView& output);

  size_t bytes() const;
  void run(const ConstTensorView& output, std::byte* scratch) const;

 private:
  const Sampler& of_;
  const KernelOf<SamplesArguments>& kernel_;
  const Variant* variant_;
  bool repacks_;
  int64_t points_at_once_, images_at_once_;
};

class InputGradient {
 public:
  InputGradient(const Sampler& of, const ConstTensorView& grad_output);

  size_t bytes() const;
  void run(const ConstTensorView& grad_output, const ConstTensorView& grad_input,
           std::byte* scratch) const;

 private:
  // Some channels, which one variant takes in groups.
  struct Share {
    const Variant* variant;
    int lanes;
    Range channels;
    int64_t at_once;  // on a GPU
  };

  void add_in_order(const Share& share, const List& incoming, const List& result,
                    Range images) const;
  const void* find_largest(const List& incoming, Range images, Arena arena) const;
  void add_atomically(const Share& share, const List& incoming, const List& result, Range images,
                      const FixedPointGroup& fixed_point, std::byte* memory) const;
  Sampler::Windows windows(Range images) const;
  size_t bytes_of_sums() const;
  size_t bytes_of_parts() const;

  const Sampler& of_;
  Need need_;
  std::vector<Share> shares_;
  int64_t images_at_once_, channels_at_once_ = 0;
};

// Of the grid, or of the affine matrix.
class PositionGradient {
 public:
  explicit PositionGradient(const Sampler& of);

  size_t bytes() const;
  void run(const ConstTensorView& grad_output, const ConstTensorView& gradient,
           std::byte* scratch) const;

 private:
  void find_slopes(const List& incoming, DType type, Range points, Range images,
                   const Buffer& target) const;
  void run_affine(const List& incoming, const ConstTensorView& grad_theta,
                  std::byte* scratch) const;
  size_t bytes_of_slopes() const;

  const Sampler& of_;
  DType real_;
  // For a matrix: a chunk's points and images, and the partial sums of a chunk and of an image.
  int64_t points_at_once_, images_at_once_, parts_, all_parts_;
};

}  // namespace halokern::detail
