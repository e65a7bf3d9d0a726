// Resizing of tensors of shape (N, C, then 1 to 3 spatial axes), in any layout.
//
// The four float types work forward and backward. uint8 works forward, and the nearest modes copy
// any type.
#pragma once

#include <vector>

#include "halokern/context.h"
#include "halokern/tensor.h"

namespace halokern {

enum class InterpolationMode {
  Nearest,
  NearestExact,
  Area,
  Linear,  // at any rank; the next two also check it
  Bilinear,
  Trilinear,
  Cubic,  // at any rank; the next two also check it
  Bicubic,
  Tricubic,
  Lanczos,  // needs `antialias`
};

// A stretch of an axis, in pixels from its edge: {0, length} is all of it.
struct Interval {
  double start = 0, stop = 0;
};

// The forward and the backward take the same options.
struct InterpolateOptions {
  InterpolationMode mode = InterpolationMode::Nearest;
  bool align_corners = false;
  bool antialias = false;
  // One factor for all spatial axes, or one each. The output view always gives the size; a factor
  // must agree with it, and sets the distance between samples unless it is recomputed.
  std::vector<double> scale_factor = {};
  bool recompute_scale_factor = false;
  // In place of `mode`, one for each spatial axis. `align_corners` and `antialias` then act on the
  // axes that take them.
  std::vector<InterpolationMode> modes = {};
  // The part of the input to resize: one interval for each spatial axis. Taps may reach out of it.
  // It takes no factor, no `align_corners` and no area mode.
  std::vector<Interval> window = {};
};

// The output's shape, from either `size` (one for all spatial axes, or one each) or the options'
// scale factor.
Dims interpolate_shape(const Dims& input_shape, const Dims& size,
                       const InterpolateOptions& options = {});

// The input's N and C, with the spatial sizes of `like_shape`.
Dims interpolate_like_shape(const Dims& input_shape, const Dims& like_shape);

void interpolate(const ConstTensorView& input, const TensorView& output,
                 const InterpolateOptions& options = {}, const Context& context = {});

// The exact transpose of the forward, with the same bits on every run.
void interpolate_backward(const ConstTensorView& grad_output, const TensorView& grad_input,
                          const InterpolateOptions& options = {}, const Context& context = {});

// Resizes to the spatial sizes of `like`, of which only the shape is read. It takes no factor.
void interpolate_like(const ConstTensorView& input, const ConstTensorView& like,
                      const TensorView& output, const InterpolateOptions& options = {},
                      const Context& context = {});

void interpolate_like_backward(const ConstTensorView& grad_output, const ConstTensorView& like,
                               const TensorView& grad_input, const InterpolateOptions& options = {},
                               const Context& context = {});

}  // namespace halokern
