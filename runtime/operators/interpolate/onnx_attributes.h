// The options of onnx_resize, checked, and worked out for each axis of one input.
#pragma once

#include "glue/onnx_resize.h"
#include "runtime/core/call.h"

namespace halokern::detail::onnx {

using choices::Mode, choices::NearestMode;
using Coordinates = choices::CoordinateTransformationMode;
using Policy = choices::KeepAspectRatioPolicy;

struct Attributes {
  struct Axis {
    int index;  // in the tensors
    int64_t inputs, outputs;
    double scale;
    double start = 0, end = 1;  // of the roi
  };

  Attributes(const Call& call, const Dims& input_shape, const OnnxResizeOptions& options);

  Mode mode;
  Coordinates coordinates;
  NearestMode nearest_mode;
  bool has_float32_roi;
  ShortList<Axis, 3> resized;  // in the tensors' order
  Dims output_shape;
};

}  // namespace halokern::detail::onnx
