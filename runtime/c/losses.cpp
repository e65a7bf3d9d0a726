#include "halokern/losses.h"

#include "runtime/c/boundary.h"

namespace hk = halokern;
using namespace hk::detail::c;

namespace {

static_assert(HALOKERN_REDUCTION_MEAN == static_cast<int>(hk::Reduction::Mean));

hk::BceOptions options_of(const halokern_bce_options* options) {
  const auto o = read(options, HALOKERN_BCE_DEFAULTS);
  return {hk::Reduction{o.reduction}, optional_view("weight", o.weight), o.check_range != 0};
}

hk::BceWithLogitsOptions options_of(const halokern_bce_with_logits_options* options) {
  const auto o = read(options, HALOKERN_BCE_WITH_LOGITS_DEFAULTS);
  return {hk::Reduction{o.reduction}, optional_view("weight", o.weight),
          optional_view("pos_weight", o.pos_weight)};
}

}  // namespace

halokern_status halokern_binary_cross_entropy(const halokern_tensor* input,
                                              const halokern_tensor* target,
                                              const halokern_tensor* loss,
                                              const halokern_bce_options* options,
                                              const halokern_execution* execution) {
  return guarded("binary_cross_entropy", [&] {
    hk::binary_cross_entropy(view("input", input), view("target", target), view("loss", loss),
                             options_of(options), Execution(execution));
  });
}

halokern_status halokern_binary_cross_entropy_backward(const halokern_tensor* grad_output,
                                                       const halokern_tensor* input,
                                                       const halokern_tensor* target,
                                                       const halokern_tensor* grad_input,
                                                       const halokern_bce_options* options,
                                                       const halokern_execution* execution) {
  return guarded("binary_cross_entropy_backward", [&] {
    hk::binary_cross_entropy_backward(view("grad_output", grad_output), view("input", input),
                                      view("target", target), view("grad_input", grad_input),
                                      options_of(options), Execution(execution));
  });
}

halokern_status halokern_binary_cross_entropy_target_backward(const halokern_tensor* grad_output,
                                                              const halokern_tensor* input,
                                                              const halokern_tensor* target,
                                                              const halokern_tensor* grad_target,
                                                              const halokern_bce_options* options,
                                                              const halokern_execution* execution) {
  return guarded("binary_cross_entropy_target_backward", [&] {
    hk::binary_cross_entropy_target_backward(
        view("grad_output", grad_output), view("input", input), view("target", target),
        view("grad_target", grad_target), options_of(options), Execution(execution));
  });
}

halokern_status halokern_binary_cross_entropy_with_logits(
    const halokern_tensor* input, const halokern_tensor* target, const halokern_tensor* loss,
    const halokern_bce_with_logits_options* options, const halokern_execution* execution) {
  return guarded("binary_cross_entropy_with_logits", [&] {
    hk::binary_cross_entropy_with_logits(view("input", input), view("target", target),
                                         view("loss", loss), options_of(options),
                                         Execution(execution));
  });
}

halokern_status halokern_binary_cross_entropy_with_logits_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_input, const halokern_bce_with_logits_options* options,
    const halokern_execution* execution) {
  return guarded("binary_cross_entropy_with_logits_backward", [&] {
    hk::binary_cross_entropy_with_logits_backward(
        view("grad_output", grad_output), view("input", input), view("target", target),
        view("grad_input", grad_input), options_of(options), Execution(execution));
  });
}

halokern_status halokern_binary_cross_entropy_with_logits_target_backward(
    const halokern_tensor* grad_output, const halokern_tensor* input, const halokern_tensor* target,
    const halokern_tensor* grad_target, const halokern_bce_with_logits_options* options,
    const halokern_execution* execution) {
  return guarded("binary_cross_entropy_with_logits_target_backward", [&] {
    hk::binary_cross_entropy_with_logits_target_backward(
        view("grad_output", grad_output), view("input", input), view("target", target),
        view("grad_target", grad_target), options_of(options), Execution(execution));
  });
}
