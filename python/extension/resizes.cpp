// The resizes. Each serves both directions, and is given the sizes of its result.
#include "operators.h"
#include "runtime/operators/interpolate/onnx_names.h"

namespace halokern::torch {
namespace {

template <class Resize, class Options>
Tensor resized(Resize resize, const ConstTensorView& source, const Dims& shape,
               const Options& options) {
  return produce(plan_resized(source, shape, source.dtype()),
                 [&](const TensorView& result, const Context& context) {
                   resize(source, result, options, context);
                 });
}

Tensor interpolated(const Tensor& input, Integers size, const InterpolateOptions& options,
                    bool backward) {
  const ConstTensorView source = input.view();
  return resized(backward ? interpolate_backward : interpolate, source,
                 interpolate_shape(source.shape(), size), options);
}

Tensor resample_op(const Tensor& input, Integers size, Reals factors, int64_t mode,
                   bool align_corners, bool antialias, bool backward) {
  return interpolated(input, size,
                      {static_cast<InterpolationMode>(mode), align_corners, antialias, factors},
                      backward);
}

Tensor resample_by_axis_op(const Tensor& input, Integers size, Reals factors, Integers modes,
                           Reals starts, Reals stops, bool align_corners, bool antialias,
                           bool backward) {
  InterpolateOptions options{InterpolationMode::Nearest, align_corners, antialias, factors};
  set_modes_and_window(options, modes, starts, stops);
  return interpolated(input, size, options, backward);
}

// The string attributes come as their places in the lists of onnx_names.h.
Tensor onnx_resize_op(const Tensor& input, Integers shape, Reals roi, Reals scales, Integers sizes,
                      Integers axes, int64_t mode, int64_t coordinates, int64_t nearest_mode,
                      int64_t policy, bool antialias, bool exclude_outside, double cubic_coeff_a,
                      double extrapolation_value, bool backward) {
  namespace onnx = detail::onnx;
  const OnnxResizeOptions options{roi,
                                  {scales.begin(), scales.end()},
                                  sizes,
                                  axes,
                                  std::string(onnx::kModes.at(mode)),
                                  std::string(onnx::kCoordinates.at(coordinates)),
                                  std::string(onnx::kNearestModes.at(nearest_mode)),
                                  std::string(onnx::kPolicies.at(policy)),
                                  antialias,
                                  exclude_outside,
                                  static_cast<float>(cubic_coeff_a),
                                  static_cast<float>(extrapolation_value)};
  const ConstTensorView source = input.view();
  return backward
             ? resized(onnx_resize_backward, source, shape, options)
             : resized(onnx_resize, source, onnx_resize_shape(source.shape(), options), options);
}

}  // namespace

std::vector<Operator> resize_operators() {
  return {{"resample(Tensor input, SymInt[] size, float[] factors, int mode, bool align_corners, "
           "bool antialias, bool backward) -> Tensor",
           kEntries<resample_op>},
          {"resample_by_axis(Tensor input, SymInt[] size, float[] factors, int[] modes, "
           "float[] starts, float[] stops, bool align_corners, bool antialias, bool backward) "
           "-> Tensor",
           kEntries<resample_by_axis_op>},
          {"onnx_resize(Tensor input, SymInt[] shape, float[] roi, float[] scales, SymInt[] sizes, "
           "int[] axes, int mode, int coordinates, int nearest_mode, int policy, bool antialias, "
           "bool exclude_outside, float cubic_coeff_a, float extrapolation_value, bool backward) "
           "-> Tensor",
           kEntries<onnx_resize_op>}};
}

}  // namespace halokern::torch
