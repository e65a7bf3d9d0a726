// The taps of interpolate and of onnx_resize, written from their definitions.
#pragma once

#include "halokern/interpolate.h"
#include "halokern/onnx_resize.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

// Values are in row-major order. The backward takes values of `output_shape`.
std::vector<Expected> interpolate(DType type, const Values& values, const Dims& input_shape,
                                  const Dims& output_shape, const InterpolateOptions& options,
                                  bool backward);
std::vector<Expected> onnx_resize(DType type, const Values& values, const Dims& input_shape,
                                  const Dims& output_shape, const OnnxResizeOptions& options,
                                  bool backward);

}  // namespace halokern::reference
