#include "operators.h"
#include "runtime/operators/activations/list.h"

namespace halokern::torch {
namespace {

using detail::kActivations;
using Strides = const std::vector<int64_t>&;

// Calls run(input, output, mask, context), and returns the new mask.
template <class Run>
Tensor masking(const ConstTensorView& input, const TensorView& output, Run run) {
  const size_t bytes = mask_bytes(input.shape());
  Tensor mask = Tensor::empty(DType::U8, {static_cast<int64_t>(bytes)}, {1}, input.device());
  run(input, output, MaskView(mask.mutable_view().data(), bytes, output),
      TorchContext(input.device()));
  return mask;
}

// The three operators of an activation with a mask. `Form` has its two functions.
template <class Form, class... Options>
struct MaskOperators {
  static auto forward(const Options&... options) {
    return [&](const auto& x, const auto& y, const auto& mask, const Context& context) {
      Form::with_mask(x, y, mask, context, options...);
    };
  }
  static std::pair<Tensor, Tensor> out_of_place(const Tensor& input, const Options&... options) {
    const ConstTensorView x = input.view();
    Tensor output = input.empty_like(x);
    Tensor mask = masking(x, output.mutable_view(), forward(options...));
    return {std::move(output), std::move(mask)};
  }
  static Tensor in_place(const Tensor& input, const Options&... options) {
    const TensorView x = input.mutable_view();
    return masking(x, x, forward(options...));
  }
  // `strides` are those of the forward's output.
  static Tensor backward(const Tensor& grad, const Tensor& mask, Strides strides,
                         const Options&... options) {
    const ConstTensorView g = grad.view(), bytes = mask.view();
    if (bytes.dtype() != DType::U8 || bytes.strides() != Dims{1})
      throw Error(ErrorCode::InvalidArgument, "the mask must be the one that the forward returned");
    const MaskView view(const_cast<void*>(bytes.data()), bytes.element_count(),
                        {nullptr, g.dtype(), g.shape(), strides, bytes.device()});
    Tensor result = Tensor::empty(g.dtype(), g.shape(), view.model().strides(), g.device());
    Form::from_mask(g, view, result.mutable_view(), TorchContext(g.device()), options...);
    return result;
  }

  static void add_to(std::vector<Operator>& all, const std::string& name,
                     const std::string& options) {
    all.push_back({name + "_with_mask(Tensor input" + options + ") -> (Tensor, Tensor)",
                   kEntries<out_of_place>});
    all.push_back(
        {name + "_with_mask_(Tensor(a!) input" + options + ") -> Tensor", kEntries<in_place>});
    all.push_back({name + "_backward_from_mask(Tensor grad, Tensor mask, SymInt[] strides" +
                       options + ") -> Tensor",
                   kEntries<backward>});
  }
};

// An activation of the manifest. `Options` is one double for each that it has.
template <size_t Index, class... Options>
struct Listed {
  static constexpr const detail::Activation& kFunctions = kActivations[Index];

  static Tensor forward(const Tensor& input, Options... options) {
    return like(input, [&](const auto& x, const auto& y, const Context& context) {
      kFunctions.forward({options...}, context, x, y);
    });
  }
  static void in_place(const Tensor& input, Options... options) {
    const TensorView x = input.mutable_view();
    kFunctions.forward({options...}, TorchContext(x.device()), x, x);
  }
  template <auto Member>
  static Tensor backward(const Tensor& grad, const Tensor& saved, Options... options) {
    return like(saved, [&](const auto& x, const auto& dx, const Context& context) {
      (kFunctions.*Member)({options...}, context, grad.view(), x, dx);
    });
  }
  static void with_mask(const ConstTensorView& x, const TensorView& y, const MaskView& mask,
                        const Context& context, Options... options) {
    kFunctions.with_mask({options...}, context, x, y, mask);
  }
  static void from_mask(const ConstTensorView& g, const MaskView& mask, const TensorView& dx,
                        const Context& context, Options... options) {
    kFunctions.backward_from_mask({options...}, context, g, mask, dx);
  }

  static void add_to(std::vector<Operator>& all) {
    if constexpr (sizeof...(Options) < kFunctions.option_count) {
      Listed<Index, Options..., double>::add_to(all);
    } else {
      const std::string name(kFunctions.name);
      std::string options;
      for (int i = 0; i < kFunctions.option_count; ++i)
        options.append(", float ").append(kFunctions.option_names[i]);
      const std::string gradient = "(Tensor grad, Tensor saved" + options + ") -> Tensor";

      all.push_back({name + "(Tensor input" + options + ") -> Tensor", kEntries<forward>});
      all.push_back({name + "_(Tensor(a!) input" + options + ") -> ()", kEntries<in_place>});
      all.push_back(
          {name + "_backward" + gradient, kEntries<backward<&detail::Activation::backward>>});
      if constexpr (kFunctions.backward_from_result != nullptr) {
        all.push_back({name + "_backward_from_result" + gradient,
                       kEntries<backward<&detail::Activation::backward_from_result>>});
      }
      if constexpr (kFunctions.with_mask != nullptr)
        MaskOperators<Listed, Options...>::add_to(all, name, options);
    }
  }
};

template <size_t... Index>
void add_listed(std::vector<Operator>& all, std::index_sequence<Index...> /*indices*/) {
  (Listed<Index>::add_to(all), ...);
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

struct RRelu {
  static void with_mask(const ConstTensorView& x, const TensorView& y, const MaskView& mask,
                        const Context& context, Optional state, double lower, double upper) {
    rrelu_with_mask(x, y, mask, rrelu_options(state, lower, upper, 0), context);
  }
  static void from_mask(const ConstTensorView& g, const MaskView& mask, const TensorView& dx,
                        const Context& context, Optional state, double lower, double upper) {
    rrelu_backward_from_mask(g, mask, dx, rrelu_options(state, lower, upper, 0), context);
  }
};

}  // namespace

std::vector<Operator> activation_operators() {
  const std::string options = ", Tensor? state, float lower, float upper";
  std::vector<Operator> all = {
      {"rrelu(Tensor input" + options + ", SymInt first_index) -> (Tensor, Tensor)",
       kEntries<rrelu_op>},
      {"rrelu_(Tensor(a!) input" + options + ") -> Tensor", kEntries<rrelu_in_place>},
      {"rrelu_backward(Tensor grad, Tensor noise) -> Tensor", kEntries<rrelu_gradient>}};
  MaskOperators<RRelu, std::optional<Tensor>, double, double>::add_to(all, "rrelu", options);
  add_listed(all, std::make_index_sequence<kActivations.size()>());
  return all;
}

}  // namespace halokern::torch
