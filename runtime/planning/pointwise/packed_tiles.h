// On the CPU, short rows and odd strides would keep a formula out of its fast forms. So a task
// takes a tile of the elements, packs the operands that have gaps into its cache, runs a fast
// form, and unpacks the outputs.
//
// The elements are one long row. Where an operand is transposed they are several, and so is a
// tile.
#pragma once

#include "runtime/planning/pointwise/operands.h"

namespace halokern::detail {

class PackedTiles {
 public:
  // Nothing where the operands are better taken as they are.
  static std::optional<PackedTiles> of(const Call& call, const Need& need,
                                       const PointwiseOperands& operands);

  // The operands as a kernel sees them.
  const PointwiseOperands& packed() const { return packed_; }
  int64_t count() const { return across() * divide_up(packed_.loops.loops[1].extent, height_); }
  // No tile is larger.
  int64_t width() const { return width_; }
  int64_t height() const { return height_; }

  // Gives the kernel what it takes beside its tensors.
  using Complete = std::function<void(PointwiseArguments&, const Loops& tile,
                                      const PerOperand& offsets, int64_t index)>;
  void run(Call& call, const PointwiseKernel& kernel, const Need& need, const Variant& variant,
           const Options& options, const Complete& complete) const;

 private:
  class Packer;

  PackedTiles(const PointwiseOperands& operands, bool may_have_rows);
  int64_t across() const { return divide_up(packed_.loops.loops[0].extent, width_); }
  // The input that is packed into the output and not into the workspace, or -1.
  int guest_of_the_output(const std::array<bool, kMaxOperands>& repeats) const;

  Loops loops_;    // in the order of the elements
  int row_loops_;  // those that make up a row
  PointwiseOperands packed_;
  std::array<bool, kMaxOperands> has_gaps_{};
  int64_t width_, height_ = 1;
};

}  // namespace halokern::detail
