#include "halokern/rrelu.h"

#include "runtime/c/mask.h"

namespace hk = halokern;
using namespace hk::detail::c;

namespace {

hk::RReluOptions options_of(const halokern_rrelu_options* options) {
  const auto o = read(options, HALOKERN_RRELU_DEFAULTS);
  return {o.lower,
          o.upper,
          o.training != 0,
          o.seed,
          o.offset,
          o.first_index,
          optional_view("state", o.state)};
}

}  // namespace

halokern_status halokern_rrelu(const halokern_tensor* input, const halokern_tensor* output,
                               const halokern_tensor* noise, const halokern_rrelu_options* options,
                               const halokern_execution* execution) {
  return guarded("rrelu", [&] {
    hk::rrelu(view("input", input), view("output", output), optional_view("noise", noise),
              options_of(options), Execution(execution));
  });
}

halokern_status halokern_rrelu_backward(const halokern_tensor* grad_output,
                                        const halokern_tensor* input, const halokern_tensor* noise,
                                        const halokern_tensor* grad_input,
                                        const halokern_rrelu_options* options,
                                        const halokern_execution* execution) {
  return guarded("rrelu_backward", [&] {
    hk::rrelu_backward(view("grad_output", grad_output), view("input", input),
                       optional_view("noise", noise), view("grad_input", grad_input),
                       options_of(options), Execution(execution));
  });
}

halokern_status halokern_rrelu_backward_from_result(const halokern_tensor* grad_output,
                                                    const halokern_tensor* result,
                                                    const halokern_tensor* noise,
                                                    const halokern_tensor* grad_input,
                                                    const halokern_rrelu_options* options,
                                                    const halokern_execution* execution) {
  return guarded("rrelu_backward_from_result", [&] {
    hk::rrelu_backward_from_result(view("grad_output", grad_output), view("result", result),
                                   optional_view("noise", noise), view("grad_input", grad_input),
                                   options_of(options), Execution(execution));
  });
}

halokern_status halokern_rrelu_with_mask(const halokern_tensor* input,
                                         const halokern_tensor* output, const halokern_mask* mask,
                                         const halokern_rrelu_options* options,
                                         const halokern_execution* execution) {
  return guarded("rrelu_with_mask", [&] {
    hk::rrelu_with_mask(view("input", input), view("output", output), mask_view(mask),
                        options_of(options), Execution(execution));
  });
}

halokern_status halokern_rrelu_backward_from_mask(const halokern_tensor* grad_output,
                                                  const halokern_mask* mask,
                                                  const halokern_tensor* grad_input,
                                                  const halokern_rrelu_options* options,
                                                  const halokern_execution* execution) {
  return guarded("rrelu_backward_from_mask", [&] {
    hk::rrelu_backward_from_mask(view("grad_output", grad_output), mask_view(mask),
                                 view("grad_input", grad_input), options_of(options),
                                 Execution(execution));
  });
}
