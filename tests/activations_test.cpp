#include "tests/reference/activations.h"

#include <cmath>

#include "kernels.h"
#include "runtime/text.h"
#include "tests/backend_test.h"
#include "tests/pointwise_shapes.h"

namespace halokern::test {
namespace {

namespace kernels = detail::kernels;

class Activations : public BackendTest {
 protected:
  // Checks every function on `x`. `layout` is that of the outputs, or with none they are in place.
  void check_all(const Tensor& x, const Tensor& g, std::optional<Layout> layout) {
    const DType type = x.dtype();
    const Values xs = x.read(), gs = g.read();
    // Calls `run(source, output)`, where in place the output is a copy of the source.
    auto check = [&](const char* name, const Tensor& source, auto run, auto formula) {
      const Tensor out = empty(type, x.shape(), layout.value_or(Layout::Contiguous));
      if (!layout) out.write(source.read());
      run(layout ? source : out, out);
      ASSERT_TRUE(matches(out, each(x, formula))) << name;
    };

    const LeakyReluOptions leaky{one_of(std::array{0.1, -2.5, 1e-3})};
    check(
        "leaky_relu", x, [&](auto& in, auto& out) { leaky_relu(in, out, leaky); },
        [&](int64_t i) { return reference::leaky_relu(type, xs[i], leaky.negative_slope); });
    check(
        "leaky_relu_backward", g,
        [&](auto& in, auto& out) { leaky_relu_backward(in, x, out, leaky); },
        [&](int64_t i) {
          return reference::leaky_relu_gradient(type, xs[i], gs[i], leaky.negative_slope);
        });
    check(
        "leaky_relu_backward_from_result", x,
        [&](auto& in, auto& out) { leaky_relu_backward_from_result(g, in, out); },
        [&](int64_t i) { return reference::leaky_relu_gradient(type, xs[i], gs[i], 0.01); });

    const HardtanhOptions bounds{-0.3, 1.7};
    check(
        "hardtanh", x, [&](auto& in, auto& out) { hardtanh(in, out, bounds); },
        [&](int64_t i) { return reference::hardtanh(type, xs[i], -0.3, 1.7); });
    check(
        "hardtanh_backward", g, [&](auto& in, auto& out) { hardtanh_backward(in, x, out, bounds); },
        [&](int64_t i) { return reference::hardtanh_gradient(type, xs[i], gs[i], -0.3, 1.7); });
    const double low = reference::rounded(type, -0.3), high = reference::rounded(type, 1.7);
    check(
        "hardtanh_backward_from_result", x,
        [&](auto& in, auto& out) { hardtanh_backward_from_result(g, in, out, bounds); },
        [&](int64_t i) { return reference::hardtanh_gradient(type, xs[i], gs[i], low, high); });

    const Tensor noise = empty(type, x.shape(), layout.value_or(Layout::Contiguous));
    const RReluOptions training{
        .training = true,
        .seed = 0xfedcba9876543210,
        .offset = 0x100000007,
        .first_index = one_of(std::array<std::uint64_t, 3>{0, 0x3fffffff8, 5})};
    auto factor = [&](int64_t i) { return reference::rrelu_noise(type, xs[i], i, training); };
    check(
        "rrelu, training", x, [&](auto& in, auto& out) { rrelu(in, out, noise, training); },
        [&](int64_t i) { return reference::exactly(type, xs[i] * factor(i)); });
    ASSERT_TRUE(
        matches(noise, each(x, [&](int64_t i) { return reference::exactly(type, factor(i)); })));
    check(
        "rrelu_backward, training", g,
        [&](auto& in, auto& out) { rrelu_backward(in, x, noise, out, training); },
        [&](int64_t i) { return reference::exactly(type, gs[i] * factor(i)); });

    const double slope = (1.0 / 8 + 1.0 / 3) / 2;
    check(
        "rrelu, evaluation", x, [&](auto& in, auto& out) { rrelu(in, out, noise); },
        [&](int64_t i) { return reference::leaky_relu(type, xs[i], slope); });
    ASSERT_TRUE(matches(noise, each(x, [&](int64_t i) {
                          return reference::exactly(type, xs[i] > 0 ? 1 : slope);
                        })));
    check(
        "rrelu_backward, evaluation", g,
        [&](auto& in, auto& out) { rrelu_backward(in, x, std::nullopt, out); },
        [&](int64_t i) { return reference::leaky_relu_gradient(type, xs[i], gs[i], slope); });
  }

  void check_shape(DType type, const Dims& shape, Layout x, Layout g, std::optional<Layout> out) {
    SCOPED_TRACE(detail::concat(type, " ", shape, " layouts ", static_cast<int>(x), " ",
                                static_cast<int>(g)));
    check_all(random(type, shape, -3, 3, x), random(type, shape, -2, 2, g), out);
  }
};

TEST_P(Activations, EveryKernelMatchesTheReference) {
  cover({&kernels::leaky_relu, &kernels::leaky_relu_backward, &kernels::hardtanh,
         &kernels::hardtanh_backward, &kernels::rrelu_training, &kernels::rrelu_evaluation,
         &kernels::rrelu_backward},
        [&](const auto& forced) {
          for (const DType type : kFloatTypes) {
            if (forced && forced->types[0] != type) continue;
            for (const Dims& shape : pointwise_shapes()) {
              check_shape(type, shape, Layout::Contiguous, Layout::Contiguous, Layout::Contiguous);
              check_shape(type, shape, Layout::Contiguous, Layout::Contiguous, std::nullopt);
              const Layout layout = one_of(kLayouts);
              check_shape(type, shape, layout, layout, layout);
              check_shape(type, shape, one_of(kLayouts), one_of(kLayouts), one_of(kLayouts));
              if (HasFailure()) return;
            }
          }
        });
}

TEST_P(Activations, EveryInputOfThe16BitTypesAndEveryExponentOfTheOthers) {
  for (const DType type : kFloatTypes) {
    Values values = sweep_of(type);
    for (const Layout layout : {Layout::Contiguous, Layout::EveryOther}) {
      const Tensor x(device(), type, {65536}, values, layout);
      std::ranges::rotate(values, values.begin() + 12345);
      check_all(x, Tensor(device(), type, {65536}, values, layout), layout);
    }
  }
}

TEST_P(Activations, LargeTensorsAreSharedAmongThreads) {
  check_shape(DType::F32, {3, 100003}, Layout::Contiguous, Layout::Contiguous, std::nullopt);
  check_shape(DType::BF16, {9001, 23}, Layout::PaddedRows, Layout::PaddedRows, Layout::PaddedRows);
}

TEST_P(Activations, ABroadcastGradientIsAnInputWithZeroStrides) {
  const Tensor x = of({-1, 2, -3, 4}), one = of({8}), dx = empty(DType::F32, {4});
  leaky_relu_backward(ConstTensorView(one.data(), DType::F32, {4}, Dims{0}, device()), x, dx,
                      {0.5});
  EXPECT_TRUE(holds(dx, {4, 8, 4, 8}));
}

TEST_P(Activations, GradientsAgreeWithFiniteDifferences) {
  const Values xs = {-2.2, -0.7, -0.1, 0.3, 0.9, 1.6};
  const Tensor x = of(xs, DType::F64), g = of(Values(6, 1), DType::F64);
  const Tensor out = empty(DType::F64, {6}), noise = empty(DType::F64, {6});
  auto slopes_of = [&](auto forward) {
    std::array<Values, 2> sides = {xs, xs};
    for (const int side : {0, 1}) {
      for (double& value : sides[side]) value += side == 0 ? -1e-6 : 1e-6;
      forward(of(sides[side], DType::F64));
      sides[side] = out.read();
    }
    for (size_t i = 0; i < xs.size(); ++i) sides[1][i] = (sides[1][i] - sides[0][i]) / 2e-6;
    return sides[1];
  };

  Values slopes = slopes_of([&](const Tensor& in) { leaky_relu(in, out, {0.2}); });
  leaky_relu_backward(g, x, out, {0.2});
  EXPECT_TRUE(holds(out, slopes, 1e-8));
  slopes = slopes_of([&](const Tensor& in) { hardtanh(in, out); });
  hardtanh_backward(g, x, out);
  EXPECT_TRUE(holds(out, slopes, 1e-8));
  slopes = slopes_of([&](const Tensor& in) { rrelu(in, out, noise, {.training = true}); });
  rrelu_backward(g, x, noise, out, {.training = true});
  EXPECT_TRUE(holds(out, slopes, 1e-8));
}

TEST_P(Activations, LeakyReluEdgeCases) {
  const Tensor two = empty(DType::F32, {2}), three = empty(DType::F32, {3}),
               half = empty(DType::F16, {1});
  leaky_relu(of({-1, 3}), two, {2});
  EXPECT_TRUE(holds(two, {-2, 3}));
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

TEST_P(Activations, RReluRefusesBadArgumentsBeforeWriting) {
  const Tensor x = of(Values(8, -1)), y = of(Values(8, 7)), noise = of(Values(8, 7)),
               small = of({7, 7});
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch,
                     "rrelu: noise must have the shape of input, [8], got [2]",
                     [&] { rrelu(x, y, small, {.training = true}); }));
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "lower", [&] { rrelu(x, y, noise, {0.5, 0.25}); }));
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "finite", [&] { rrelu(x, y, noise, {0, INFINITY}); }));
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "noise", [&] { rrelu(x, y, {}, {.training = true}); }));
  EXPECT_TRUE(throws(ErrorCode::Overlap, "noise overlaps output",
                     [&] { rrelu(x, y, y, {.training = true}); }));
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "state",
                     [&] { rrelu(x, y, noise, {.training = true, .state = small}); }));
  EXPECT_TRUE(holds(y, Values(8, 7)));
  EXPECT_TRUE(holds(noise, Values(8, 7)));
  EXPECT_TRUE(holds(small, {7, 7}));
}

TEST_P(Activations, RReluReadsItsStateFromATensor) {
  const Tensor x = of(Values(101, -1)), y = empty(DType::F32, {101}),
               noise = empty(DType::F32, {101});
  rrelu(x, y, noise, {.training = true, .seed = 1LL << 40, .offset = 9});
  const Values expected = noise.read();
  const Tensor state = of({0x1p40, 9}, DType::I64);
  rrelu(x, y, noise, {.training = true, .seed = 1, .state = state});
  EXPECT_TRUE(holds(noise, expected));
  EXPECT_TRUE(holds(state, {0x1p40, 9}));
}

TEST(Philox, TheReferenceGivesThePublishedWords) {
  EXPECT_EQ(reference::philox({}, 0),
            (std::array<std::uint32_t, 4>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

HALOKERN_ON_EVERY_BACKEND(Activations);

}  // namespace
}  // namespace halokern::test
