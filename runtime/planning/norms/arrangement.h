// A norm's tensors as runs of pixels and columns; see generators/norms/walk.h.
#pragma once

#include "runtime/core/call.h"
#include "runtime/core/numbers.h"

namespace halokern::detail {

// Which elements share statistics.
struct Grouping {
  int64_t groups;  // of an image's channels
  bool spans_the_batch;
};

struct Arrangement {
  // It takes the layout of the first of these tensors that is dense in either, and checks the
  // limits.
  Arrangement(const Call& call, Grouping grouping, const ConstTensorView& result,
              const ConstTensorView& input);

  // Whether a tensor has this layout.
  bool holds(const ConstTensorView& tensor) const;
  Dims strides(const Dims& shape) const;
  int64_t elements() const { return images * channels * plane; }
  // The images that have statistics of their own.
  int64_t separate_images() const { return grouping.spans_the_batch ? 1 : images; }
  int64_t groups() const { return separate_images() * grouping.groups; }
  int64_t channels_in_group() const { return channels / grouping.groups; }

  Grouping grouping;
  int64_t images, channels, plane;
  bool has_channels_last = false;
  Layout layout = Layout::Rows;
  // The columns of a channel. A batch of short planes is one run, whose pixels are the images.
  int64_t fold = 1;
  int64_t runs, pixels, period = 1;
};

}  // namespace halokern::detail
