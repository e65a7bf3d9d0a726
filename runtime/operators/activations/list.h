// The activations behind one signature, for the norms, the tests and the benchmark. Whatever
// includes this links them all.
#pragma once

#include <array>
#include <string_view>

#include "abi/form.h"
#include "halokern/activations.h"

namespace halokern::detail {

using OptionValues = std::array<double, kMostOptions>;

struct Activation {
  template <class... Views>
  using Function = void (*)(const OptionValues&, const Context&, const Views&...);

  std::string_view name;
  int option_count;
  std::array<const char*, kMostOptions> option_names;
  OptionValues defaults;

  Function<ConstTensorView, TensorView> forward;
  Function<ConstTensorView, ConstTensorView, TensorView> backward;
  // These may be null.
  Function<ConstTensorView, ConstTensorView, TensorView> backward_from_result;
  Function<ConstTensorView, TensorView, MaskView> with_mask;
  Function<ConstTensorView, MaskView, TensorView> backward_from_mask;
};

template <class Options, double Options::*... Members>
struct Erased {
  static constexpr OptionValues defaults() { return {Options().*Members...}; }

  template <auto Function, class... Views>
  static void call(const OptionValues& values, const Context& context, const Views&... views) {
    Options options;
    [[maybe_unused]] auto value = values.begin();
    ((options.*Members = *value++), ...);
    Function(views..., options, context);
  }
};

inline constexpr std::array kActivations = {
#include "glue/activation_list.inc"
};

inline const Activation* find_activation(std::string_view name) {
  for (const Activation& activation : kActivations) {
    if (activation.name == name) return &activation;
  }
  return nullptr;
}

}  // namespace halokern::detail
