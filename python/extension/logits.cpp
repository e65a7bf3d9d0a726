// The operators on enlarged logits.
#include "operators.h"

namespace halokern::torch {
namespace {

LogitsResize resize_of(Integers modes, Reals starts, Reals stops, bool align_corners) {
  LogitsResize resize{InterpolationMode::Linear, align_corners};
  set_modes_and_window(resize, modes, starts, stops);
  return resize;
}

Tensor contiguous(DType type, const Dims& shape, Device device) {
  return Tensor::empty(type, shape, contiguous_strides(shape), device);
}

Tensor empty_loss(const ConstTensorView& logits, const Dims& shape) {
  return contiguous(logits.dtype() == DType::F64 ? DType::F64 : DType::F32, shape, logits.device());
}

// `type` is a DType. The maxima are empty unless they are wanted.
std::pair<Tensor, Tensor> argmax_op(const Tensor& input, Integers size, Integers modes,
                                    Reals starts, Reals stops, bool align_corners, int64_t type,
                                    bool return_max) {
  const ConstTensorView x = input.view();
  const Dims enlarged = interpolate_shape(x.shape(), size);
  Dims shape = {enlarged[0]};
  for (int axis = 2; axis < enlarged.size(); ++axis) shape.push_back(enlarged[axis]);
  Tensor labels = contiguous(static_cast<DType>(type), shape, x.device());
  Tensor maxima = contiguous(x.dtype(), return_max ? shape : Dims{0}, x.device());
  interpolate_argmax(x, labels.mutable_view(),
                     return_max ? std::optional(maxima.mutable_view()) : std::nullopt,
                     {resize_of(modes, starts, stops, align_corners)}, TorchContext(x.device()));
  return {std::move(labels), std::move(maxima)};
}

Tensor threshold_op(const Tensor& input, Integers size, Integers modes, Reals starts, Reals stops,
                    bool align_corners, double threshold) {
  const ConstTensorView x = input.view();
  Tensor mask = empty_resized(x, interpolate_shape(x.shape(), size), DType::Bool);
  interpolate_threshold(x, mask.mutable_view(),
                        {resize_of(modes, starts, stops, align_corners), threshold},
                        TorchContext(x.device()));
  return mask;
}

std::pair<Tensor, Tensor> cross_entropy_op(const Tensor& input, const Tensor& target,
                                           Optional weight, Integers modes, Reals starts,
                                           Reals stops, bool align_corners, int64_t reduction,
                                           int64_t ignore_index, double label_smoothing) {
  const ConstTensorView x = input.view(), t = target.view();
  const Reduction how = reduction_of(reduction);
  Tensor loss = empty_loss(x, how == Reduction::None ? t.shape() : Dims());
  Tensor record = empty_loss(x, interpolate_cross_entropy_record_shape(t.shape()));
  interpolate_cross_entropy(x, t, loss.mutable_view(), record.mutable_view(),
                            {resize_of(modes, starts, stops, align_corners), how, view_of(weight),
                             ignore_index, label_smoothing},
                            TorchContext(x.device()));
  return {std::move(loss), std::move(record)};
}

Tensor cross_entropy_gradient(const Tensor& grad, const Tensor& input, const Tensor& target,
                              Optional weight, const Tensor& record, Integers modes, Reals starts,
                              Reals stops, bool align_corners, int64_t reduction,
                              int64_t ignore_index, double label_smoothing) {
  return like(input, [&](const auto& x, const auto& out, const Context& context) {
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
  const Reduction how = reduction_of(reduction);
  Tensor loss = empty_loss(x, how == Reduction::None ? t.shape() : Dims());
  interpolate_binary_cross_entropy_with_logits(x, t, loss.mutable_view(),
                                               {resize_of(modes, starts, stops, align_corners), how,
                                                view_of(weight), view_of(pos_weight), focal_gamma},
                                               TorchContext(x.device()));
  return loss;
}

Tensor bce_gradient(const Tensor& grad, const Tensor& input, const Tensor& target, Optional weight,
                    Optional pos_weight, Integers modes, Reals starts, Reals stops,
                    bool align_corners, int64_t reduction, double focal_gamma) {
  return like(input, [&](const auto& x, const auto& out, const Context& context) {
    interpolate_binary_cross_entropy_with_logits_backward(
        grad.view(), x, target.view(), out,
        {resize_of(modes, starts, stops, align_corners), reduction_of(reduction), view_of(weight),
         view_of(pos_weight), focal_gamma},
        context);
  });
}

Tensor overlap_op(const Tensor& input, const Tensor& target, Integers modes, Reals starts,
                  Reals stops, bool align_corners, int64_t ignore_index) {
  const ConstTensorView x = input.view();
  Tensor sums = empty_loss(x, x.rank() < 2 ? Dims() : Dims{x.shape()[0], x.shape()[1], 3});
  interpolate_overlap(x, target.view(), sums.mutable_view(),
                      {resize_of(modes, starts, stops, align_corners), ignore_index},
                      TorchContext(x.device()));
  return sums;
}

Tensor overlap_gradient(const Tensor& grad, const Tensor& input, const Tensor& target,
                        Integers modes, Reals starts, Reals stops, bool align_corners,
                        int64_t ignore_index) {
  return like(input, [&](const auto& x, const auto& out, const Context& context) {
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
