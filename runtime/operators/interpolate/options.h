// From the options of interpolate and the shapes of a call to its bands, with every check of them.
#pragma once

#include "runtime/core/call.h"
#include "runtime/planning/resample/band.h"

namespace halokern::detail {

void check_sizes(const Call& call, const char* name, const Dims& shape);
// The output's shape, from either `size` or the options' scale factor.
Dims resized_shape(const Call& call, const Dims& input_shape, const Dims& size,
                   const InterpolateOptions& options);

std::string_view name_of_mode(InterpolationMode mode);
InterpolationMode mode_of(const InterpolateOptions& options, int tensor_axis);
// The bands of x, y and z, for shapes that have passed check_sizes and differ only in those.
std::array<Band, 3> checked_bands(const Call& call, const Dims& input_shape,
                                  const Dims& output_shape, const InterpolateOptions& options,
                                  bool transposed);

void describe(Trace& trace, const ConstTensorView& input, const Dims& output_shape,
              const InterpolateOptions& options);

}  // namespace halokern::detail
