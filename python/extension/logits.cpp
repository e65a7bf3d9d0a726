// The operators on enlarged logits.
#include "operators.h"
#include "range.h"
#include "runtime/core/numbers.h"

namespace halokern::torch {
namespace {

LogitsResize resize_of(Integers modes, Reals starts, Reals stops, bool align_corners) {
  LogitsResize resize{InterpolationMode::Linear, align_corners};
  set_modes_and_window(resize, modes, starts, stops);
  return resize;
}

TensorView plan_loss(const ConstTensorView& logits, const Dims& shape) {
  return {nullptr, detail::compute_type(logits.dtype()), shape, logits.device()};
}

// Calls run(logits, their gradient, context).
template <class Run>
Tensor gradient_of(const Tensor& input, Run run) {
  const ConstTensorView x = input.view();
  rehearse([&](const TensorView& plan, const Context& context) { run(x, plan, context); },
           TensorView(nullptr, x.dtype(), x.shape(), x.device()));
  return like(input, run);
}

// `type` is a DType. The maxima are empty unless they are wanted.
std::pair<Tensor, Tensor> argmax_op(const Tensor& input, Integers size, Integers modes,
                                    Reals starts, Reals stops, bool align_corners, int64_t type,
                                    bool return_max) {
  const ConstTensorView x = input.view();
  const Dims enlarged = interpolate_shape(x.shape(), size);
  Dims shape = {enlarged[0]};
  for (int axis = 2; axis < enlarged.size(); ++axis) shape.push_back(enlarged[axis]);
  return produce({nullptr, static_cast<DType>(type), shape, x.device()},
                 {nullptr, x.dtype(), return_max ? shape : Dims{0}, x.device()},
                 [&](const TensorView& labels, const TensorView& maxima, const Context& context) {
                   interpolate_argmax(x, labels, return_max ? std::optional(maxima) : std::nullopt,
                                      {resize_of(modes, starts, stops, align_corners)}, context);
                 });
}

Tensor threshold_op(const Tensor& input, Integers size, Integers modes, Reals starts, Reals stops,
                    bool align_corners, double threshold) {
  const ConstTensorView x = input.view();
  return produce(plan_resized(x, interpolate_shape(x.shape(), size), DType::Bool),
                 [&](const TensorView& mask, const Context& context) {
                   interpolate_threshold(
                       x, mask, {resize_of(modes, starts, stops, align_corners), threshold},
                       context);
                 });
}

std::pair<Tensor, Tensor> cross_entropy_op(const Tensor& input, const Tensor& target,
                                           Optional weight, Integers modes, Reals starts,
                                           Reals stops, bool align_corners, int64_t reduction,
                                           int64_t ignore_index, double label_smoothing) {
  const ConstTensorView x = input.view(), t = target.view();
  const InterpolateCrossEntropyOptions options{resize_of(modes, starts, stops, align_corners),
                                               reduction_of(reduction), view_of(weight),
                                               ignore_index, label_smoothing};
  return produce(plan_loss(x, options.reduction == Reduction::None ? t.shape() : Dims()),
                 plan_loss(x, interpolate_cross_entropy_record_shape(t.shape())),
                 [&](const TensorView& loss, const TensorView& record, const Context& context) {
                   with_checked_labels(x, t, ignore_index, context, [&] {
                     interpolate_cross_entropy(x, t, loss, record, options, context);
                   });
                 });
}

Tensor cross_entropy_gradient(const Tensor& grad, const Tensor& input, const Tensor& target,
                              Optional weight, const Tensor& record, Integers modes, Reals starts,
                              Reals stops, bool align_corners, int64_t reduction,
                              int64_t ignore_index, double label_smoothing) {
  return gradient_of(input, [&](const auto& x, const auto& out, const Context& context) {
    interpolate_cross_entropy_backward(
        grad.view(), x, target.view(), record.view(), out,
        {resize_of(modes, starts, stops, align_corners), reduction_of(reduction), view_of(weight),
         ignore_index, label_smoothing},
        context);
  });
}

Tensor bce_op(const Tensor& input, const Tensor& target, Optional weight, Optional pos_weight,
              Integers modes, Reals starts, Reals stops, bool align_corners, int64_t reduction,
              double focal_gamma) {
  const ConstTensorView x = input.view(), t = target.view();
  const InterpolateBceWithLogitsOptions options{resize_of(modes, starts, stops, align_corners),
                                                reduction_of(reduction), view_of(weight),
                                                view_of(pos_weight), focal_gamma};
  return produce(plan_loss(x, options.reduction == Reduction::None ? t.shape() : Dims()),
                 [&](const TensorView& loss, const Context& context) {
                   interpolate_binary_cross_entropy_with_logits(x, t, loss, options, context);
                 });
}

Tensor bce_gradient(const Tensor& grad, const Tensor& input, const Tensor& target, Optional weight,
                    Optional pos_weight, Integers modes, Reals starts, Reals stops,
                    bool align_corners, int64_t reduction, double focal_gamma) {
  return gradient_of(input, [&](const auto& x, const auto& out, const Context& context) {
    interpolate_binary_cross_entropy_with_logits_backward(
        grad.view(), x, target.view(), out,
        {resize_of(modes, starts, stops, align_corners), reduction_of(reduction), view_of(weight),
         view_of(pos_weight), focal_gamma},
        context);
  });
}

Tensor overlap_op(const Tensor& input, const Tensor& target, Integers modes, Reals starts,
                  Reals stops, bool align_corners, int64_t ignore_index) {
  const ConstTensorView x = input.view(), t = target.view();
  return produce(plan_loss(x, x.rank() < 2 ? Dims() : Dims{x.shape()[0], x.shape()[1], 3}),
                 [&](const TensorView& sums, const Context& context) {
                   with_checked_labels(x, t, ignore_index, context, [&] {
                     interpolate_overlap(
                         x, t, sums, {resize_of(modes, starts, stops, align_corners), ignore_index},
                         context);
                   });
                 });
}

Tensor overlap_gradient(const Tensor& grad, const Tensor& input, const Tensor& target,
                        Integers modes, Reals starts, Reals stops, bool align_corners,
                        int64_t ignore_index) {
  return gradient_of(input, [&](const auto& x, const auto& out, const Context& context) {
    interpolate_overlap_backward(grad.view(), x, target.view(), out,
                                 {resize_of(modes, starts, stops, align_corners), ignore_index},
                                 context);
  });
}

}  // namespace

std::vector<Operator> logits_operators() {
  const std::string resize = "int[] modes, float[] starts, float[] stops, bool align_corners";
  const std::string operands = "Tensor input, Tensor target, Tensor? weight, ";
  const std::string loss = resize + ", int reduction, int ignore_index, float label_smoothing)";
  const std::string binary =
      operands + "Tensor? pos_weight, " + resize + ", int reduction, float focal_gamma) -> Tensor";
  const std::string overlap =
      "Tensor input, Tensor target, " + resize + ", int ignore_index) -> Tensor";
  return {{"interpolate_argmax(Tensor input, SymInt[] size, " + resize +
               ", int type, bool return_max) -> (Tensor, Tensor)",
           kEntries<argmax_op>},
          {"interpolate_threshold(Tensor input, SymInt[] size, " + resize +
               ", float threshold) -> Tensor",
           kEntries<threshold_op>},
          {"interpolate_cross_entropy(" + operands + loss + " -> (Tensor, Tensor)",
           kEntries<cross_entropy_op>},
          {"interpolate_cross_entropy_backward(Tensor grad, " + operands + "Tensor record, " +
               loss + " -> Tensor",
           kEntries<cross_entropy_gradient>},
          {"interpolate_bce(" + binary, kEntries<bce_op>},
          {"interpolate_bce_backward(Tensor grad, " + binary, kEntries<bce_gradient>},
          {"interpolate_overlap(" + overlap, kEntries<overlap_op>},
          {"interpolate_overlap_backward(Tensor grad, " + overlap, kEntries<overlap_gradient>}};
}

}  // namespace halokern::torch
