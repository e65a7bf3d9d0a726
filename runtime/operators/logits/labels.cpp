// interpolate_argmax and interpolate_threshold.
#include "runtime/core/checks.h"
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

// A view with the shape of the pixels, which is never read.
ConstTensorView unpacked(const Call& call, const ConstTensorView& mask, int64_t width) {
  if (width < 0)
    call.fail(ErrorCode::InvalidArgument, "packed_width must not be negative, got ", width);
  if (width == 0 || mask.rank() == 0) return mask;
  Dims shape = mask.shape(), strides = mask.strides();
  const int last = mask.rank() - 1;
  if (shape[last] != (width - 1) / 8 + 1) {
    call.fail(ErrorCode::ShapeMismatch, "mask must have rows of ", (width - 1) / 8 + 1,
              " bytes for ", width, " pixels, got ", shape);
  }
  shape[last] = width;
  strides[last] = 0;
  return {mask.data(), mask.dtype(), shape, strides, mask.device()};
}

void check_boxes(const Call& call, const Operand& boxes, const ConstTensorView& input) {
  if (!boxes) return;
  if (input.rank() != 4)
    call.fail(ErrorCode::ShapeMismatch, "boxes need two spatial axes, got ", input.shape());
  check_float(call, boxes);
  check_exactly(call, boxes, boxes->dtype(), {input.shape()[0], input.shape()[1], 4});
}

}  // namespace

void interpolate_argmax(const ConstTensorView& input, const TensorView& labels,
                        const std::optional<TensorView>& maxima,
                        const InterpolateArgmaxOptions& options, const Context& context) {
  Call call("interpolate_argmax", context, input.device());
  const Operand logits("input", input), classes("labels", labels), values("maxima", maxima),
      scores("scores", options.scores);
  const LogitProblem problem = checked_enlargement_to_labels(call, logits, classes, options.resize);
  check_room_for_classes(call, labels.dtype(), problem.channels());
  check_exactly(call, values, input.dtype(), labels.shape());
  check_exactly(call, scores, compute_type(input.dtype()), {input.shape()[0], input.shape()[1]});
  const auto detour = checked_detour(call, problem, options.resize, options.via, options.crop);
  if (Trace* trace = call.trace(); trace != nullptr && scores) trace->flag("scores", true);
  call.begin({logits, scores}, {classes, values}, /*in_place=*/false);
  if (labels.element_count() == 0) return;
  write_labels(call, problem, detour, options.scores, labels, maxima);
}

void interpolate_threshold(const ConstTensorView& input, const TensorView& mask,
                           const InterpolateThresholdOptions& options, const Context& context) {
  Call call("interpolate_threshold", context, input.device());
  const Operand logits("input", input), output("mask", mask), boxes("boxes", options.boxes);
  const bool packs = options.packed_width != 0;
  const ConstTensorView pixels = unpacked(call, mask, options.packed_width);
  const LogitProblem problem = checked_enlargement(call, logits, {"mask", pixels}, options.resize);
  check_exactly(call, output, packs ? DType::U8 : DType::Bool, mask.shape());
  check_boxes(call, boxes, input);
  const auto detour = checked_detour(call, problem, options.resize, options.via, options.crop);
  const bool is_plain = !detour && !boxes && !packs;
  if (!is_plain) check_plane(call, problem);
  if (Trace* trace = call.trace()) {
    if (boxes) trace->flag("boxes", true);
    if (packs) trace->flag("packed", true);
  }
  call.begin({logits, boxes}, {output}, /*in_place=*/false);
  if (mask.element_count() == 0) return;
  if (!is_plain)
    return write_masks(call, problem, detour, {options.threshold, options.boxes, packs}, mask);

  const ConstTensorView bytes(mask.data(), DType::U8, mask.shape(), mask.strides(), mask.device());
  run_resampling(call, {problem.source,
                        bytes,
                        problem.bands,
                        epilogues::exceeds,
                        {{"threshold", options.threshold}}});
}

}  // namespace halokern
