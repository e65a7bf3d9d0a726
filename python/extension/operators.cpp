// The operators as PyTorch's dispatcher sees them. Their autograd is in halokern/_ops.py.
#include <string>

#include "boxing.h"

namespace halokern::torch {
namespace {

using std::int64_t;
using Optional = const std::optional<Tensor>&;

std::optional<ConstTensorView> view_of(Optional tensor) {
  return tensor ? std::optional(tensor->view()) : std::nullopt;
}

// Calls run(view of `model`, a new tensor like it, context), and returns the new tensor.
template <class Run>
Tensor like(const Tensor& model, Run run) {
  const ConstTensorView view = model.view();
  Tensor output = model.empty_like(view);
  run(view, output.mutable_view(), TorchContext(view.device()));
  return output;
}

template <class Run>
void in_place(const Tensor& tensor, Run run) {
  const TensorView view = tensor.mutable_view();
  run(view, view, TorchContext(view.device()));
}

auto leaky_relu_with(double slope) {
  return [=](const auto& x, const auto& y, const Context& context) {
    leaky_relu(x, y, {slope}, context);
  };
}
Tensor leaky_relu_op(const Tensor& input, double slope) {
  return like(input, leaky_relu_with(slope));
}
void leaky_relu_in_place(const Tensor& input, double slope) {
  in_place(input, leaky_relu_with(slope));
}
Tensor leaky_relu_gradient(const Tensor& g, const Tensor& saved, double slope, bool is_result) {
  return like(saved, [&](const auto& x, const auto& dx, const Context& context) {
    (is_result ? leaky_relu_backward_from_result : leaky_relu_backward)(g.view(), x, dx, {slope},
                                                                        context);
  });
}

auto hardtanh_with(double low, double high) {
  return [=](const auto& x, const auto& y, const Context& context) {
    hardtanh(x, y, {low, high}, context);
  };
}
Tensor hardtanh_op(const Tensor& input, double low, double high) {
  return like(input, hardtanh_with(low, high));
}
void hardtanh_in_place(const Tensor& input, double low, double high) {
  in_place(input, hardtanh_with(low, high));
}
Tensor hardtanh_gradient(const Tensor& g, const Tensor& saved, double low, double high,
                         bool is_result) {
  return like(saved, [&](const auto& x, const auto& dx, const Context& context) {
    (is_result ? hardtanh_backward_from_result : hardtanh_backward)(g.view(), x, dx, {low, high},
                                                                    context);
  });
}

// With a state it trains, and without one it evaluates.
RReluOptions rrelu_options(Optional state, double lower, double upper, int64_t first_index) {
  return {lower,         upper, state.has_value(), 0, 0, static_cast<std::uint64_t>(first_index),
          view_of(state)};
}
std::pair<Tensor, Tensor> rrelu_op(const Tensor& input, Optional state, double lower, double upper,
                                   int64_t first_index) {
  Tensor noise = input.empty_like(input.view());
  Tensor output = like(input, [&](const auto& x, const auto& y, const Context& context) {
    rrelu(x, y, noise.mutable_view(), rrelu_options(state, lower, upper, first_index), context);
  });
  return {std::move(output), std::move(noise)};
}
Tensor rrelu_in_place(const Tensor& input, Optional state, double lower, double upper) {
  return like(input, [&](const auto& /*x*/, const auto& noise, const Context& context) {
    const TensorView x = input.mutable_view();
    rrelu(x, x, noise, rrelu_options(state, lower, upper, 0), context);
  });
}
Tensor rrelu_gradient(const Tensor& g, const Tensor& noise) {
  return like(noise, [&](const auto& factors, const auto& dx, const Context& context) {
    RReluOptions options;
    options.training = true;
    rrelu_backward(g.view(), factors, factors, dx, options, context);
  });
}

// PyTorch numbers its reductions none, mean, sum.
Reduction reduction_of(int64_t code) {
  return std::array{Reduction::None, Reduction::Mean, Reduction::Sum}.at(code);
}

Tensor loss_op(const Tensor& input, const Tensor& target, Optional weight, Optional pos_weight,
               bool logits, int64_t reduction, bool widen) {
  const ConstTensorView x = input.view();
  const ConstTensorView t = target.view();
  const DType type = widen ? DType::F32 : t.dtype();
  const Reduction how = reduction_of(reduction);
  Tensor loss =
      how == Reduction::None ? input.empty_like(x, type) : Tensor::empty(type, {}, {}, x.device());
  const TorchContext context(x.device());
  logits ? binary_cross_entropy_with_logits(x, t, loss.mutable_view(),
                                            {how, view_of(weight), view_of(pos_weight)}, context)
         : binary_cross_entropy(x, t, loss.mutable_view(), {how, view_of(weight)}, context);
  return loss;
}

Tensor loss_gradient(const Tensor& g, const Tensor& input, const Tensor& target, Optional weight,
                     Optional pos_weight, bool logits, int64_t reduction, bool of_target) {
  return like(of_target ? target : input, [&](const auto& /*model*/, const auto& out,
                                              const Context& context) {
    if (logits) {
      (of_target ? binary_cross_entropy_with_logits_target_backward
                 : binary_cross_entropy_with_logits_backward)(
          g.view(), input.view(), target.view(), out,
          {reduction_of(reduction), view_of(weight), view_of(pos_weight)}, context);
    } else {
      (of_target ? binary_cross_entropy_target_backward : binary_cross_entropy_backward)(
          g.view(), input.view(), target.view(), out, {reduction_of(reduction), view_of(weight)},
          context);
    }
  });
}

// `size` is that of the result, in either direction.
Tensor resample_op(const Tensor& input, const std::vector<int64_t>& size,
                   const std::vector<double>& factors, int64_t mode, bool align_corners,
                   bool antialias, bool backward) {
  const ConstTensorView source = input.view();
  InterpolateOptions options{static_cast<InterpolationMode>(mode), align_corners, antialias};
  const Dims shape = interpolate_shape(source.shape(), size, options);
  options.scale_factor = factors;

  const int64_t channels = shape[1];
  const bool channels_last =
      channels > 1 && source.strides()[1] == 1 && source.strides()[source.rank() - 1] >= channels;
  Tensor result = Tensor::empty(
      source.dtype(), shape,
      channels_last ? channels_last_strides(shape) : contiguous_strides(shape), source.device());
  (backward ? interpolate_backward : interpolate)(source, result.mutable_view(), options,
                                                  TorchContext(source.device()));
  return result;
}

struct Operator {
  const char* schema;
  BoxedKernel kernel;
};

constexpr std::array<Operator, 12> kOperators = {{
    {"leaky_relu(Tensor input, float slope) -> Tensor", boxed<leaky_relu_op>},
    {"leaky_relu_(Tensor(a!) input, float slope) -> ()", boxed<leaky_relu_in_place>},
    {"leaky_relu_backward(Tensor grad, Tensor saved, float slope, bool is_result) -> Tensor",
     boxed<leaky_relu_gradient>},
    {"hardtanh(Tensor input, float low, float high) -> Tensor", boxed<hardtanh_op>},
    {"hardtanh_(Tensor(a!) input, float low, float high) -> ()", boxed<hardtanh_in_place>},
    {"hardtanh_backward(Tensor grad, Tensor saved, float low, float high, bool is_result) -> "
     "Tensor",
     boxed<hardtanh_gradient>},
    {"rrelu(Tensor input, Tensor? state, float lower, float upper, SymInt first_index) -> (Tensor, "
     "Tensor)",
     boxed<rrelu_op>},
    {"rrelu_(Tensor(a!) input, Tensor? state, float lower, float upper) -> Tensor",
     boxed<rrelu_in_place>},
    {"rrelu_backward(Tensor grad, Tensor noise) -> Tensor", boxed<rrelu_gradient>},
    {"bce(Tensor input, Tensor target, Tensor? weight, Tensor? pos_weight, bool logits, int "
     "reduction, bool widen) -> Tensor",
     boxed<loss_op>},
    {"bce_backward(Tensor grad, Tensor input, Tensor target, Tensor? weight, Tensor? pos_weight, "
     "bool logits, int reduction, bool of_target) -> Tensor",
     boxed<loss_gradient>},
    {"resample(Tensor input, SymInt[] size, float[] factors, int mode, bool align_corners, bool "
     "antialias, bool backward) -> Tensor",
     boxed<resample_op>},
}};

void register_in(const char* space) {
  Handle definitions = nullptr;
  check(abi().open_definitions(space, "halokern", 0, &definitions), "open a library");
  for (const Operator& op : kOperators)
    check(abi().define(definitions, op.schema), "define an operator");

  for (const char* key : {"CPU", "CUDA"}) {
    Handle kernels = nullptr;
    check(abi().open_kernels(space, key, "halokern", 0, &kernels), "open a library");
    for (const Operator& op : kOperators) {
      const std::string name(op.schema, std::strchr(op.schema, '('));
      check(abi().implement(kernels, name.c_str(), op.kernel, kAbiVersion), "register a kernel");
    }
  }
}

}  // namespace
}  // namespace halokern::torch

// Defines torch.ops.<space>. Returns null, or what went wrong.
extern "C" __attribute__((visibility("default"))) const char* halokern_register(
    const char* space) try {
  halokern::torch::register_in(space);
  return nullptr;
} catch (const std::exception& error) {
  static std::string message;
  return (message = error.what()).c_str();
}
