// What the layouts of generators/resample/sliding.h amount to, for that kernel and for its launch.
#pragma once

#include "abi/form.h"

namespace halokern::detail {

inline constexpr int kSectorBytes = 32, kVectorBytes = 16;

struct SlidingForm : Form {
  explicit constexpr SlidingForm(const Form& form)
      : Form(form),
        by_pixels(layout == Layout::Channels || layout == Layout::Pairs),
        is_planar(layout == Layout::Rows || layout == Layout::Aligned),
        is_staged(layout == Layout::Rows || layout == Layout::Interleaved),
        copies_in(!by_pixels && !strided_load) {}

  bool by_pixels;  // a vector runs along the channels
  bool is_planar;  // a row holds one channel
  bool is_staged;  // the target leaves through shared memory
  bool copies_in;  // the source enters that way
};

}  // namespace halokern::detail
