// Every activation of the manifest, in every form that it has.
#include "tests/reference/activations.h"

#include <cmath>

#include "kernels/activations.h"
#include "runtime/operators/activations/list.h"
#include "tests/operators/pointwise_test.h"

namespace halokern::test {
namespace {

using detail::Activation, detail::kActivations, detail::OptionValues;

std::vector<const detail::Kernel*> kernels_of(const Activation& f) {
  std::vector<const detail::Kernel*> own;
  for (const detail::Kernel* kernel : detail::kernels::of_activations()) {
    const std::string_view name = kernel->name;
    if (name.substr(0, std::min(name.find("_backward"), name.find("_with_mask"))) == f.name)
      own.push_back(kernel);
  }
  return own;
}

class Activations : public PointwiseTest {
 protected:
  void check_all(const Activation& f, const OptionValues& options, const Operands& in) {
    SCOPED_TRACE(detail::concat(f.name, " with ", options[0], " and ", options[1]));
    const reference::Activation& expected = reference::activation_named(f.name);
    auto point = [&](const Values& xs, int64_t i) {
      return reference::Point(in.x.dtype(), xs[i], in.gs[i], options);
    };
    auto value = [&](int64_t i) { return expected.value(point(in.xs, i)); };
    auto gradient = [&](int64_t i) { return expected.gradient(point(in.xs, i)); };

    check("forward", in, in.x, [&](auto& x, auto& y) { f.forward(options, {}, x, y); }, value);
    check(
        "backward", in, in.g, [&](auto& g, auto& dx) { f.backward(options, {}, g, in.x, dx); },
        gradient);
    if (f.with_mask != nullptr) {
      const Mask mask(in.x);
      check(
          "with_mask", in, in.x,
          [&](auto& x, auto& y) { f.with_mask(options, {}, x, y, mask.view); }, value);
      check(
          "backward_from_mask", in, in.g,
          [&](auto& g, auto& dx) { f.backward_from_mask(options, {}, g, mask.view, dx); },
          gradient);
    }
    if (f.backward_from_result != nullptr) {
      const Tensor result = output_for(in);
      f.forward(options, {}, in.x, result);
      const Values ys = result.read();
      check(
          "backward_from_result", in, result,
          [&](auto& y, auto& dx) { f.backward_from_result(options, {}, in.g, y, dx); },
          [&](int64_t i) { return expected.gradient_from_result(point(ys, i)); });
    }
  }

  OptionValues draw_options(const Activation& f) {
    const double factor = one_of(std::array{1.0, 0.3, 2.7});
    OptionValues options = f.defaults;
    for (double& option : options) option *= factor;
    return options;
  }
};

TEST_P(Activations, EveryKernelMatchesTheReference) {
  for (const Activation& f : kActivations) {
    // All share their schedules, so one takes every shape and the others a sample.
    std::vector<Dims> shapes = pointwise_shapes();
    if (f.name != "leaky_relu") shapes = {one_of(shapes), {37, 130}, {2, 3, 2, 3, 2, 5}};
    cover(kernels_of(f), [&](const auto& forced) {
      for (const DType type : kFloatTypes) {
        if (forced && forced->types[0] != type) continue;
        for (const Dims& shape : shapes)
          in_many_layouts(type, shape,
                          [&](const Operands& in) { check_all(f, draw_options(f), in); });
        for (const int64_t length : {9, 1031}) {
          const Tensor x = random(type, {length}, -7, 7, Layout::Reversed);
          check_all(f, f.defaults, {x, x, Layout::Reversed});
        }
      }
    });
  }
}

TEST_P(Activations, EveryInputOfThe16BitTypesAndEveryExponentOfTheOthers) {
  for (const DType type : kFloatTypes) {
    Values values = sweep_of(type);
    const Tensor x = of(values, type), g = random(type, x.shape(), -2, 2);
    std::ranges::rotate(values, values.begin() + 12345);
    const Tensor any_g = of(values, type), curved = random(type, {16384}, -16, 16);
    for (const Activation& f : kActivations) {
      // A smooth gradient may flush to 0, which an infinite g would turn into NaN.
      check_all(f, f.defaults, {x, f.with_mask != nullptr ? any_g : g, Layout::Contiguous});
      check_all(f, draw_options(f), {curved, curved, Layout::Contiguous});
    }
  }
}

TEST_P(Activations, StridedTensorsGiveTheBitsOfDenseOnes) {
  for (const DType type : kFloatTypes) {
    const Tensor x = of(sweep_of(type), type), dense = empty(type, x.shape()),
                 strided = empty(type, x.shape(), Layout::EveryOther);
    for (const Activation& f : kActivations) {
      for (const Tensor* y : {&dense, &strided}) f.forward(f.defaults, {}, x, *y);
      EXPECT_TRUE(same_bits(dense.read(), strided.read())) << f.name;
      for (const Tensor* dx : {&dense, &strided}) f.backward(f.defaults, {}, x, x, *dx);
      EXPECT_TRUE(same_bits(dense.read(), strided.read())) << f.name << "_backward";
    }
  }
}

TEST_P(Activations, LargeTensorsAreSharedAmongThreads) {
  const Activation& f = *detail::find_activation("leaky_relu");
  const Tensor flat = random(DType::F32, {3, 100003}, -2, 2);
  const Tensor rows = random(DType::BF16, {9001, 23}, -2, 2, Layout::PaddedRows);
  check_all(f, f.defaults, {flat, flat, std::nullopt});
  check_all(f, f.defaults, {rows, rows, Layout::PaddedRows});
}

TEST_P(Activations, ABroadcastGradientIsAnInputWithZeroStrides) {
  const Tensor x = of({-1, 2, -3, 4}), one = of({8}), dx = empty(DType::F32, {4});
  leaky_relu_backward(ConstTensorView(one.data(), DType::F32, {4}, Dims{0}, device()), x, dx,
                      {0.5});
  EXPECT_TRUE(holds(dx, {4, 8, 4, 8}));
}

TEST_P(Activations, ViewsGiveTheBitsOfTheirDenseCopies) {
  const Dims shape = {3, 5, 97, 210};
  // Expanded along several axes, a slice of the channels, and rows that share a segment.
  const std::vector<std::pair<Dims, Dims>> views = {
      {shape, {5, 1, 0, 0}},         {shape, {0, 0, 0, 0}},
      {shape, {0, 97, 1, 0}},        {shape, {150001, 97 * 210, 210, 1}},
      {{7, 301, 25}, {9000, 29, 1}}, {{2, 40, 333}, {14000, 340, 1}}};
  for (const DType type : {DType::BF16, DType::F32}) {
    const Tensor memory = random(type, {450000}, -3, 3);
    for (const auto& [sides, strides] : views) {
      SCOPED_TRACE(detail::concat(type, " with strides ", strides));
      const ConstTensorView x(memory.data(), type, sides, strides, device());
      const Tensor copy = empty(type, sides), expected = empty(type, sides), y = empty(type, sides);
      const Values all = memory.read();
      Values values(x.element_count());
      for (int64_t i = 0; i < x.element_count(); ++i) {
        int64_t offset = 0, rest = i;
        for (int axis = sides.size() - 1; axis >= 0; rest /= sides[axis--])
          offset += rest % sides[axis] * strides[axis];
        values[i] = all[offset];
      }
      copy.write(values);

      silu(copy, expected);
      silu(x, y);
      EXPECT_TRUE(same_bits(y.read(), expected.read()));
      const Activation& f = *detail::find_activation("leaky_relu");
      const Mask mask(copy);
      f.backward(f.defaults, {}, copy, copy, expected);
      f.with_mask(f.defaults, {}, x, y, mask.view);
      f.backward_from_mask(f.defaults, {}, x, mask.view, y);
      EXPECT_TRUE(same_bits(y.read(), expected.read()));
    }
  }
}

TEST_P(Activations, GradientsAgreeWithFiniteDifferences) {
  const Values xs = {-6.5, -2.2, -0.7, -0.1, 0.3, 0.9, 1.6, 4.1, 7};
  const Tensor x = of(xs, DType::F64), g = of(Values(xs.size(), 1), DType::F64);
  const Tensor y = empty(DType::F64, x.shape()), dx = empty(DType::F64, x.shape());
  for (const Activation& f : kActivations) {
    const OptionValues options = draw_options(f);
    const Values slopes =
        slopes_of(xs, [&](auto& in, auto& out) { f.forward(options, {}, in, out); });
    f.backward(options, {}, g, x, dx);
    EXPECT_TRUE(holds(dx, slopes, 1e-8)) << f.name;
    if (f.backward_from_result == nullptr) continue;
    f.forward(options, {}, x, y);
    f.backward_from_result(options, {}, g, y, dx);
    EXPECT_TRUE(holds(dx, slopes, 1e-8)) << f.name << " from its result";
  }
}

TEST_P(Activations, InfinitiesGiveTheLimit) {
  const Tensor x = of({-INFINITY, INFINITY, NAN}), ones = of({1, 1, 1}),
               out = empty(DType::F32, {3});
  for (const char* name : {"hardswish", "softplus", "silu", "gelu", "gelu_tanh", "mish"}) {
    const Activation& f = *detail::find_activation(name);
    f.forward(f.defaults, {}, x, out);
    EXPECT_TRUE(holds(out, {0, INFINITY, NAN})) << name;
    f.backward(f.defaults, {}, ones, x, out);
    EXPECT_TRUE(holds(out, {0, 1, NAN})) << name;
  }
}

TEST_P(Activations, LeakyReluEdgeCases) {
  const Tensor two = empty(DType::F32, {2}), three = empty(DType::F32, {3}),
               half = empty(DType::F16, {1});
  leaky_relu(of({-1, 3}), two, {2});
  EXPECT_TRUE(holds(two, {-2, 3}));
  leaky_relu(of({-1, 3}), two, {-2.5});
  EXPECT_TRUE(holds(two, {2.5, 3}));
  leaky_relu(of({-3}, DType::F16), half, {0.1});
  EXPECT_TRUE(holds(half, {-0.300048828125}));
  leaky_relu_backward(of({4, -4}), of({-3, 2}), two, {0.5});
  EXPECT_TRUE(holds(two, {2, -4}));

  const Tensor result = of({-3, 0, 2}), ones = of({1, 1, 1});
  leaky_relu(result, result, {0});
  leaky_relu_backward_from_result(ones, result, three, {0});
  EXPECT_TRUE(holds(three, {0, 0, 1}));
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "negative_slope",
                     [&] { leaky_relu_backward_from_result(ones, result, three, {-0.5}); }));
}

TEST_P(Activations, HardtanhEdgeCases) {
  const Tensor four = empty(DType::F32, {4}), three = empty(DType::F32, {3}),
               many = empty(DType::F32, {67});
  const Tensor odd = of({NAN, INFINITY, -INFINITY, 2});
  hardtanh(odd, four, {0, 6});
  EXPECT_TRUE(holds(four, {NAN, 6, 0, 2}));
  hardtanh(odd, four, {-INFINITY, INFINITY});
  EXPECT_TRUE(holds(four, odd.read()));
  hardtanh(odd, four, {1, 1});
  EXPECT_TRUE(holds(four, {NAN, 1, 1, 1}));
  hardtanh_backward(of({1, 1, 1}), of({-2, 0.5, 3}), three, {-2, 3});
  EXPECT_TRUE(holds(three, {0, 1, 0}));
  hardtanh_backward(of(Values(67, 1)), of(Values(67, NAN)), many);
  EXPECT_TRUE(holds(many, Values(67, 1)));
  for (const HardtanhOptions bad : {HardtanhOptions{1, 0}, {NAN, 1}, {0, NAN}}) {
    EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "min_val", [&] { hardtanh(odd, four, bad); }));
  }
}

HALOKERN_ON_EVERY_BACKEND(Activations);

}  // namespace
}  // namespace halokern::test
