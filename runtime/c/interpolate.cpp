#include "halokern/onnx_resize.h"
#include "runtime/c/resizes.h"
#include "runtime/planning/resample/modes.h"

namespace hk = halokern;
using namespace hk::detail::c;

namespace {

static_assert(HALOKERN_LANCZOS == static_cast<int>(hk::InterpolationMode::Lanczos));

hk::InterpolateOptions options_of(const halokern_interpolate_options* options) {
  const auto o = read(options, HALOKERN_INTERPOLATE_DEFAULTS);
  hk::InterpolateOptions result{
      hk::InterpolationMode{o.mode}, o.align_corners != 0, o.antialias != 0,
      numbers("scale_factor", o.scale_factor_count, o.scale_factor), o.recompute_scale_factor != 0};
  read_modes_and_window(o, result);
  return result;
}

hk::OnnxResizeOptions options_of(const halokern_onnx_resize_options* options) {
  const auto o = read(options, HALOKERN_ONNX_RESIZE_DEFAULTS);
  const hk::OnnxResizeOptions defaults;
  auto text = [](const char* given, const std::string& usual) {
    return given != nullptr ? given : usual;
  };
  return {numbers("roi", o.roi_count, o.roi, 2),
          numbers("scales", o.scales_count, o.scales),
          numbers("sizes", o.sizes_count, o.sizes),
          numbers("axes", o.axes_count, o.axes),
          text(o.mode, defaults.mode),
          text(o.coordinate_transformation_mode, defaults.coordinate_transformation_mode),
          text(o.nearest_mode, defaults.nearest_mode),
          text(o.keep_aspect_ratio_policy, defaults.keep_aspect_ratio_policy),
          o.antialias != 0,
          o.exclude_outside != 0,
          o.cubic_coeff_a,
          o.extrapolation_value};
}

}  // namespace

const char* halokern_mode_name(int32_t mode) {
  const auto found = hk::detail::find_mode(hk::InterpolationMode{mode});
  return found ? found->name.data() : nullptr;
}

halokern_status halokern_interpolate_shape(int32_t rank, const int64_t* input_shape,
                                           int32_t size_count, const int64_t* size,
                                           const halokern_interpolate_options* options,
                                           int64_t* output_shape) {
  return guarded("interpolate_shape", [&] {
    const hk::Dims shape =
        hk::interpolate_shape(dims("input_shape", rank, input_shape),
                              dims("size", size_count, size), options_of(options));
    copy_out("output_shape", shape, output_shape);
  });
}

halokern_status halokern_interpolate_like_shape(int32_t rank, const int64_t* input_shape,
                                                const int64_t* like_shape, int64_t* output_shape) {
  return guarded("interpolate_like_shape", [&] {
    const hk::Dims shape = hk::interpolate_like_shape(dims("input_shape", rank, input_shape),
                                                      dims("like_shape", rank, like_shape));
    copy_out("output_shape", shape, output_shape);
  });
}

halokern_status halokern_interpolate(const halokern_tensor* input, const halokern_tensor* output,
                                     const halokern_interpolate_options* options,
                                     const halokern_execution* execution) {
  return guarded("interpolate", [&] {
    hk::interpolate(view("input", input), view("output", output), options_of(options),
                    Execution(execution));
  });
}

halokern_status halokern_interpolate_backward(const halokern_tensor* grad_output,
                                              const halokern_tensor* grad_input,
                                              const halokern_interpolate_options* options,
                                              const halokern_execution* execution) {
  return guarded("interpolate_backward", [&] {
    hk::interpolate_backward(view("grad_output", grad_output), view("grad_input", grad_input),
                             options_of(options), Execution(execution));
  });
}

halokern_status halokern_interpolate_like(const halokern_tensor* input, const halokern_tensor* like,
                                          const halokern_tensor* output,
                                          const halokern_interpolate_options* options,
                                          const halokern_execution* execution) {
  return guarded("interpolate_like", [&] {
    hk::interpolate_like(view("input", input), view("like", like), view("output", output),
                         options_of(options), Execution(execution));
  });
}

halokern_status halokern_interpolate_like_backward(const halokern_tensor* grad_output,
                                                   const halokern_tensor* like,
                                                   const halokern_tensor* grad_input,
                                                   const halokern_interpolate_options* options,
                                                   const halokern_execution* execution) {
  return guarded("interpolate_like_backward", [&] {
    hk::interpolate_like_backward(view("grad_output", grad_output), view("like", like),
                                  view("grad_input", grad_input), options_of(options),
                                  Execution(execution));
  });
}

halokern_status halokern_onnx_resize_shape(int32_t rank, const int64_t* input_shape,
                                           const halokern_onnx_resize_options* options,
                                           int64_t* output_shape) {
  return guarded("onnx_resize_shape", [&] {
    const hk::Dims shape =
        hk::onnx_resize_shape(dims("input_shape", rank, input_shape), options_of(options));
    copy_out("output_shape", shape, output_shape);
  });
}

halokern_status halokern_onnx_resize(const halokern_tensor* input, const halokern_tensor* output,
                                     const halokern_onnx_resize_options* options,
                                     const halokern_execution* execution) {
  return guarded("onnx_resize", [&] {
    hk::onnx_resize(view("input", input), view("output", output), options_of(options),
                    Execution(execution));
  });
}

halokern_status halokern_onnx_resize_backward(const halokern_tensor* grad_output,
                                              const halokern_tensor* grad_input,
                                              const halokern_onnx_resize_options* options,
                                              const halokern_execution* execution) {
  return guarded("onnx_resize_backward", [&] {
    hk::onnx_resize_backward(view("grad_output", grad_output), view("grad_input", grad_input),
                             options_of(options), Execution(execution));
  });
}
