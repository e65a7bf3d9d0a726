// interpolate_argmax and interpolate_threshold.
#include "runtime/operators/logits/checks.h"
#include "runtime/planning/resample/plans.h"

namespace halokern {

using namespace detail;

namespace {

void check_room_for_classes(const Call& call, DType type, int64_t classes) {
  const int64_t most = type == DType::U8 ? 1 << 8 : type == DType::I16 ? 1 << 15 : classes;
  if (classes > most) {
    call.fail(ErrorCode::TypeMismatch, "labels of type ", type, " hold at most ", most,
              " classes, got ", classes);
  }
}

}  // namespace

void interpolate_argmax(const ConstTensorView& input, const TensorView& labels,
                        const std::optional<TensorView>& maxima,
                        const InterpolateArgmaxOptions& options, const Context& context) {
  Call call("interpolate_argmax", context, input.device());
  const Operand logits("input", input), classes("labels", labels), values("maxima", maxima);
  const LogitProblem problem = checked_enlargement_to_labels(call, logits, classes, options.resize);
  check_room_for_classes(call, labels.dtype(), problem.channels());
  check_exactly(call, values, input.dtype(), labels.shape());
  call.begin({logits}, {classes, values}, /*in_place=*/false);
  if (labels.element_count() == 0) return;

  const auto& kernel = kernels::logits_argmax;
  auto sweep_to = [&](DType type) {
    return Enlargement(call, {kernel, {input.dtype(), type, type}}, problem, {values});
  };
  Enlargement of_labels = sweep_to(labels.dtype()), of_maxima = sweep_to(input.dtype());
  std::byte* tables = call.scratch(std::max(of_labels.table_bytes(), of_maxima.table_bytes()));
  auto launch = [&](Enlargement& sweep, const TensorView& output) {
    const PixelBuffer target(output);
    call.launch(kernel, sweep.variant, "any",
                {.logits = sweep.prepare_sweep(tables), .items = sweep.items(), .target = &target});
  };
  launch(of_labels, labels);
  if (maxima) launch(of_maxima, *maxima);
}

void interpolate_threshold(const ConstTensorView& input, const TensorView& mask,
                           const InterpolateThresholdOptions& options, const Context& context) {
  Call call("interpolate_threshold", context, input.device());
  const Operand logits("input", input), output("mask", mask);
  const LogitProblem problem = checked_enlargement(call, logits, output, options.resize);
  check_exactly(call, output, DType::Bool, mask.shape());
  call.begin({logits}, {output}, /*in_place=*/false);
  if (mask.element_count() == 0) return;

  const ConstTensorView bytes(mask.data(), DType::U8, mask.shape(), mask.strides(), mask.device());
  run_resampling(call, {problem.source,
                        bytes,
                        problem.bands,
                        epilogues::exceeds,
                        {{"threshold", options.threshold}}});
}

}  // namespace halokern
