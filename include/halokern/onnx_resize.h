// ONNX's Resize of opset 19, on any 1 to 3 axes of a tensor of any rank and layout.
//
// The four float types work forward and backward. uint8 works forward, and "nearest" copies any
// type. docs/onnx-resize.md says where the standard's text and its reference disagree.
#pragma once

#include <string>
#include <vector>

#include "halokern/context.h"
#include "halokern/tensor.h"

namespace halokern {

// The node's inputs after X, and its attributes, with the standard's names and defaults.
struct OnnxResizeOptions {
  // All starts and then all ends, as shares of an axis. Only "tf_crop_and_resize" reads it.
  std::vector<double> roi = {};
  // Exactly one of these has a value for each axis, or for each of `axes`.
  std::vector<float> scales = {};
  Dims sizes = {};
  Dims axes = {};

  // "nearest", "linear" or "cubic".
  std::string mode = "nearest";
  // Or "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
  // "tf_crop_and_resize", or opset 11's "tf_half_pixel_for_nn".
  std::string coordinate_transformation_mode = "half_pixel";
  // Or "round_prefer_ceil", "floor" or "ceil".
  std::string nearest_mode = "round_prefer_floor";
  // Or "not_larger" or "not_smaller".
  std::string keep_aspect_ratio_policy = "stretch";
  bool antialias = false;
  bool exclude_outside = false;
  float cubic_coeff_a = -0.75F;
  float extrapolation_value = 0;
};

Dims onnx_resize_shape(const Dims& input_shape, const OnnxResizeOptions& options);

void onnx_resize(const ConstTensorView& input, const TensorView& output,
                 const OnnxResizeOptions& options, const Context& context = {});

// The exact transpose of the forward, to which extrapolated outputs add nothing.
void onnx_resize_backward(const ConstTensorView& grad_output, const TensorView& grad_input,
                          const OnnxResizeOptions& options, const Context& context = {});

}  // namespace halokern
