// Interpolation as a list of (output, input, weight) for each axis, applied in extended precision.
#pragma once

#include "halokern/interpolate.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

// Values are in row-major order. The backward takes values of `output_shape`.
std::vector<Expected> interpolate(DType type, const Values& values, const Dims& input_shape,
                                  const Dims& output_shape, const InterpolateOptions& options,
                                  bool backward);

}  // namespace halokern::reference
