// A resampling in either direction, brought to the two arrangements that kernels take.
#pragma once

#include "runtime/core/call.h"
#include "runtime/core/chunks.h"
#include "runtime/planning/resample/band.h"

namespace halokern::detail {

struct Problem {
  const ConstTensorView& source;
  const ConstTensorView& target;
  std::array<Band, 3> bands;  // x, y, z; an axis that the tensors lack has length 1
  // What the store does to each value, if anything; see generators/resample/ends.h.
  const Epilogue* epilogue = nullptr;
  Options options = {};
  // The spatial axes follow it, and all before it are batch axes.
  int channel_axis = 1;

  const ConstTensorView& view(int side) const { return side == kSource ? source : target; }
  const ConstTensorView& larger() const {
    return source.element_count() > target.element_count() ? source : target;
  }
  // The same resampling of other tensors.
  Problem between(const ConstTensorView& from, const ConstTensorView& to) const {
    return {from, to, bands, epilogue, options, channel_axis};
  }
  int64_t channels() const { return source.shape()[channel_axis]; }
  int64_t work() const { return larger().element_count(); }
  Types types() const { return {source.dtype(), target.dtype(), target.dtype()}; }
  Scalars scalars() const { return {source.dtype(), options}; }
  // Of the source, at most.
  double share_that_is_read() const;
  // Whether each target is the very bits of a source.
  bool copies_bits() const;
  // Whether a sum without compensation is accurate enough.
  bool has_few_taps() const;
  double taps_of_a_target() const;
  // Whether the vertical pass should come last.
  bool expands() const;
  std::string_view shape_class(int64_t row_channels) const;
  void plan_traffic(Call& call, bool writes_in_order) const;
};

// Those of a tensor with no gaps, whose axes lie in the order of the model's.
Dims dense_strides(const Dims& shape, const ConstTensorView& model);

// The five dimensions of a kernel's buffers. The last few are loops, which may be cut into chunks.
class Arrangement {
 public:
  // (x, y, z, c, n) with contiguous rows, if the layouts have them. `interleave` is the most
  // channels that a row may hold. Past `least_axes`, outer axes that keep their length are loops.
  static std::optional<Arrangement> rows(const Problem& problem, int64_t interleave,
                                         int least_axes = 1);
  // The same for two axes, where the elements of a row may lie any distance apart.
  static std::optional<Arrangement> strided_rows(const Problem& problem);
  // (c, x, y, z, n). With `any_strides`, c is a loop too and offsets are 64-bit.
  static Arrangement pixels(const Problem& problem, bool any_strides);

  // Whether dimension 0 is contiguous on both sides, and one image is within 32-bit offsets.
  bool is_fast() const;
  bool has_narrow_offsets() const;
  // Lets the buffers of a copy count in elements of another size, which must divide all that is
  // contiguous.
  void count_in(int64_t unit_bytes);
  bool has_whole_vectors(int side, int lanes) const;
  int64_t extent(int side, int dimension) const { return dimensions_[dimension].extent[side]; }
  int64_t stride(int side, int dimension) const { return dimensions_[dimension].stride[side]; }
  // The least that a chunk may have of it.
  int64_t shortest_extent(int side, int dimension) const {
    const bool may_be_cut =
        dimensions_[dimension].loop >= 0 && loop_to_cut(loops_, kernel_loops_, footprint_) >= 0;
    return may_be_cut ? 1 : extent(side, dimension);
  }

  // Calls visit(source, target) with the buffers of each chunk.
  template <class Visit>
  void for_each_chunk(Visit visit) const {
    detail::for_each_chunk(loops_, kernel_loops_, footprint_,
                           [&](const Loops& chunk, const PerOperand& offsets) {
                             std::array<Buffer, 2> buffers;
                             for (const int side : {kSource, kTarget})
                               describe(buffers[side], side, chunk, offsets[side]);
                             visit(buffers[kSource], buffers[kTarget]);
                           });
  }

  int axes = 3;          // the spatial axes that are resampled
  int64_t channels = 1;  // that a row interleaves

 private:
  struct Dimension {
    std::array<int64_t, 2> extent{1, 1}, stride{0, 0};
    int loop = -1;  // the loop that fills this dimension, if any
  };

  explicit Arrangement(const Problem& problem)
      : problem_(&problem),
        unit_bytes_{static_cast<int64_t>(size_of(problem.source.dtype())),
                    static_cast<int64_t>(size_of(problem.target.dtype()))} {}
  Dimension spatial(int axis) const;
  Loops::Loop batch_loop(int tensor_axis) const;
  void add_batch_loops();
  void add_outer_axes(int least_axes);
  void fill_with_loops(std::initializer_list<int> dimensions);
  void describe(Buffer& buffer, int side, const Loops& chunk, int64_t offset) const;

  const Problem* problem_;
  std::array<Dimension, 5> dimensions_;
  Loops loops_;
  int kernel_loops_ = 0;
  std::array<int64_t, 2> unit_bytes_;
  Footprint footprint_{2};
};

}  // namespace halokern::detail
