// A resampling that reads only a part of its input, or has a source for only a part of its output.
#pragma once

#include "runtime/planning/resample/fill.h"
#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

// The tensors have the shapes of the forward's, and the bands map `sampled` to the whole input.
struct Crop {
  const ConstTensorView& input;
  const ConstTensorView& output;
  std::array<Band, 3> bands;
  int channel_axis = 1;
  Box sampled = Box::all_of(output);
  double elsewhere = 0;  // the output's value outside `sampled`
};

// Gives the inputs that the bands read, and makes the bands map those. Rows are cut at multiples of
// `alignment`.
Box cut_to_what_is_read(std::array<Band, 3>& bands, const ConstTensorView& input,
                        int64_t alignment);

// Its time follows the inputs that are read, and the target's bytes.
void run_crop(Call& call, Crop crop);

}  // namespace halokern::detail
