// A sampling as its kernels see it: each image's points, and its pixels, are one list.
#pragma once

#include "kernels/sampling.h"
#include "runtime/core/chunks.h"
#include "runtime/planning/core/packed.h"
#include "runtime/planning/sampling/sampling.h"

namespace halokern::detail {

struct Range {
  int64_t first, count;
};

// Calls visit(range) for as few parts of [0, total) as `most` allows. They differ by one at most,
// so the last has a whole vector too.
template <class Visit>
void for_each_range(int64_t total, int64_t most, Visit visit) {
  for (int64_t first = 0, left = divide_up(total, most); left > 0; --left) {
    const int64_t count = divide_up(total - first, left);
    visit(Range{first, count});
    first += count;
  }
}

// A tensor with an axis of images, one of channels, and spatial axes that are evenly spaced. The
// channels of a grid are its last axis.
class List {
 public:
  enum class Kind { Image, Grid };

  List(const ConstTensorView& tensor, Kind kind);
  // A tensor that is no list is copied, and a copy keeps its channels last.
  static Packed packed(const ConstTensorView& tensor, Kind kind);

  ConstTensorView part(Range places, Range images) const;
  // It is (channel, place, image).
  const Buffer& lay_out(Buffer& buffer, Range places, Range images) const;
  // It is (lane, place, group, image), for groups of `lanes` channels.
  const Buffer& lay_out_groups(Buffer& buffer, int lanes, Range channels, Range images) const;

  ConstTensorView view;  // (image, channel, place)
  int64_t images, channels, length;
};

// What all kernels of one call share.
class Sampler {
 public:
  // `positions` is the sampling's own, or its copy. `shape` is the output's.
  Sampler(Call& call, const Sampling& sampling, const ConstTensorView& positions,
          const Dims& shape);

  // The arguments that describe the windows of some points.
  class Windows {
   public:
    // They are windows on a tensor with these strides, which go in units of `alignment`.
    Windows(const Sampler& of, Range points, Range images, const Dims& strides, int alignment = 1);

   private:
    Buffer positions_;

   public:
    LatticeGroup lattice;
    PointsGroup points;
    WindowGroup window;
  };

  // The sums of the input's gradient have no gaps between their pixels.
  Windows windows_on_sums(Range some) const {
    return {*this, {0, points}, some, contiguous_strides(sampling.input.shape())};
  }

  // Null unless the build has it. A CPU's variant needs a whole vector of points.
  const Variant* find(const Need& need, Form form) const;
  const Variant& most_general(const Need& need) const;
  // The most images of a launch, whose 32-bit indices must reach all of these tensors.
  int64_t images_at_once(std::initializer_list<const ConstTensorView*> others) const;
  // Shares out a CPU's work on the input, and gives the tiles of a task.
  int share_tiles(const Variant& variant, Range points, Range images) const;
  LatticeGroup lattice(int64_t first_point) const;

  // Whether the grid is a list, as those of scattered points are, and no picture.
  bool lists_points() const;

  Call& call;
  const Sampling& sampling;
  DType type;
  int axes, taps;
  int64_t images, channels, points, pixels;

 private:
  const ConstTensorView& positions_;
  Dims shape_;
};

}  // namespace halokern::detail
