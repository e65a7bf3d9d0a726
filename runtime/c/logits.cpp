#include "halokern/logits.h"

#include "runtime/c/resizes.h"

namespace hk = halokern;
using namespace hk::detail::c;

namespace {

template <class Given>
hk::LogitsResize resize_of(const Given& o) {
  hk::LogitsResize resize{hk::InterpolationMode{o.mode}, o.align_corners != 0};
  read_modes_and_window(o, resize);
  return resize;
}

hk::InterpolateCrossEntropyOptions options_of(
    const halokern_interpolate_cross_entropy_options* options) {
  const auto o = read(options, HALOKERN_INTERPOLATE_CROSS_ENTROPY_DEFAULTS);
  return {resize_of(o),   hk::Reduction{o.reduction}, optional_view("weight", o.weight),
          o.ignore_index, o.label_smoothing,          o.check_range != 0};
}

hk::InterpolateBceWithLogitsOptions options_of(
    const halokern_interpolate_bce_with_logits_options* options) {
  const auto o = read(options, HALOKERN_INTERPOLATE_BCE_WITH_LOGITS_DEFAULTS);
  return {resize_of(o), hk::Reduction{o.reduction}, optional_view("weight", o.weight),
          optional_view("pos_weight", o.pos_weight), o.focal_gamma};
}

hk::InterpolateOverlapOptions options_of(const halokern_interpolate_overlap_options* options) {
  const auto o = read(options, HALOKERN_INTERPOLATE_OVERLAP_DEFAULTS);
  return {resize_of(o), o.ignore_index, o.check_range != 0};
}

}  // namespace

halokern_status halokern_interpolate_argmax(const halokern_tensor* input,
                                            const halokern_tensor* labels,
                                            const halokern_tensor* maxima,
                                            const halokern_interpolate_argmax_options* options,
                                            const halokern_execution* execution) {
  return guarded("interpolate_argmax", [&] {
    hk::interpolate_argmax(
        view("input", input), view("labels", labels), optional_view("maxima", maxima),
        {resize_of(read(options, HALOKERN_INTERPOLATE_ARGMAX_DEFAULTS))}, Execution(execution));
  });
}

halokern_status halokern_interpolate_threshold(
    const halokern_tensor* input, const halokern_tensor* mask,
    const halokern_interpolate_threshold_options* options, const halokern_execution* execution) {
  return guarded("interpolate_threshold", [&] {
    const auto o = read(options, HALOKERN_INTERPOLATE_THRESHOLD_DEFAULTS);
    hk::interpolate_threshold(view("input", input), view("mask", mask), {resize_of(o), o.threshold},
                              Execution(execution));
  });
}

halokern_status halokern_interpolate_cross_entropy_record_shape(int32_t rank,
                                                                const int64_t* target_shape,
                                                                int64_t* record_shape) {
  return guarded("interpolate_cross_entropy_record_shape", [&] {
    const hk::Dims shape =
        hk::interpolate_cross_entropy_record_shape(dims("target_shape", rank, target_shape));
    copy_out("record_shape", shape, record_shape);
  });
}

halokern_status halokern_interpolate_cross_entropy(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_tensor* record, const halokern_interpolate_cross_entropy_options* options,
    const halokern_execution* execution) {
  return guarded("interpolate_cross_entropy", [&] {
    hk::interpolate_cross_entropy(view("input", input), view("target", target), view("loss", loss),
                                  optional_view("record", record), options_of(options),
                                  Execution(execution));
  });
}

halokern_status halokern_interpolate_cross_entropy_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* record, const halokern_tensor* grad_input,
    const halokern_interpolate_cross_entropy_options* options,
    const halokern_execution* execution) {
  return guarded("interpolate_cross_entropy_backward", [&] {
    hk::interpolate_cross_entropy_backward(view("grad_output", grad_output), view("input", input),
                                           view("target", target), view("record", record),
                                           view("grad_input", grad_input), options_of(options),
                                           Execution(execution));
  });
}

halokern_status halokern_interpolate_binary_cross_entropy_with_logits(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_interpolate_bce_with_logits_options* options,
    const halokern_execution* execution) {
  return guarded("interpolate_binary_cross_entropy_with_logits", [&] {
    hk::interpolate_binary_cross_entropy_with_logits(view("input", input), view("target", target),
                                                     view("loss", loss), options_of(options),
                                                     Execution(execution));
  });
}

halokern_status halokern_interpolate_binary_cross_entropy_with_logits_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_input, const halokern_interpolate_bce_with_logits_options* options,
    const halokern_execution* execution) {
  return guarded("interpolate_binary_cross_entropy_with_logits_backward", [&] {
    hk::interpolate_binary_cross_entropy_with_logits_backward(
        view("grad_output", grad_output), view("input", input), view("target", target),
        view("grad_input", grad_input), options_of(options), Execution(execution));
  });
}

halokern_status halokern_interpolate_overlap(const halokern_tensor* input,
                                             const halokern_tensor* target,
                                             const halokern_tensor* sums,
                                             const halokern_interpolate_overlap_options* options,
                                             const halokern_execution* execution) {
  return guarded("interpolate_overlap", [&] {
    hk::interpolate_overlap(view("input", input), view("target", target), view("sums", sums),
                            options_of(options), Execution(execution));
  });
}

halokern_status halokern_interpolate_overlap_backward(
    const halokern_tensor* grad_sums, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_input, const halokern_interpolate_overlap_options* options,
    const halokern_execution* execution) {
  return guarded("interpolate_overlap_backward", [&] {
    hk::interpolate_overlap_backward(view("grad_sums", grad_sums), view("input", input),
                                     view("target", target), view("grad_input", grad_input),
                                     options_of(options), Execution(execution));
  });
}
