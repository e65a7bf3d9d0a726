#include <cmath>

#include "kernels/norms.h"
#include "runtime/core/text.h"
#include "tests/support/any_norm.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using support::AnyNorm;
using support::NormKind;

constexpr std::array kNormKinds = {NormKind::Group, NormKind::Instance, NormKind::Batch};
constexpr std::array kDenseLayouts = {Layout::Contiguous, Layout::ChannelsLast};

AnyNorm norm_of(NormKind kind, int64_t groups = 2) {
  AnyNorm norm;
  norm.kind = kind, norm.num_groups = groups, norm.training = true;
  return norm;
}

struct NormTypes {
  DType input, output = input, parameters = input, running = input;
};

class Norms : public BackendTest {
 protected:
  // Holds a forward with random parameters, its running statistics and its gradients to the
  // reference.
  void check_step(AnyNorm o, const Tensor& x, NormTypes types, Layout layout, bool adds = false) {
    const Dims &shape = x.shape(), channels = {shape[1]};
    SCOPED_TRACE(detail::concat(types.input, " ", shape, " ", o.activation, " of kind ",
                                static_cast<int>(o.kind), " in layout ", static_cast<int>(layout)));
    const Tensor weight = random(types.parameters, channels, -2, 2),
                 bias = random(types.parameters, channels, -1, 1);
    const Tensor mean = random(types.running, channels, -1, 1),
                 variance = random(types.running, channels, 0.5, 2);
    const Tensor residual = random(types.input, shape, -1, 1, layout);
    const Tensor g = random(types.output, shape, -1, 1, layout),
                 y = empty(types.output, shape, layout);
    const Tensor record = empty(detail::compute_type(types.input), o.statistics_shape(shape));
    o.weight = weight, o.bias = bias, o.running_mean = mean, o.running_var = variance;
    reference::Norm expected = o.reference(types.output, shape);
    expected.input = x.read(), expected.weight = weight.read(), expected.bias = bias.read();
    if (adds) o.residual = residual, expected.residual = residual.read();
    const Values before = o.repeated(shape, mean.read(), variance.read());

    o.forward(x, y, record);
    const Values statistics = expected.is_frozen ? before : values_of(expected.statistics());
    ASSERT_TRUE(expected.is_frozen ? holds(record, before)
                                   : matches(record, expected.statistics()));
    ASSERT_TRUE(matches(y, expected.output(statistics)));
    if (o.kind != NormKind::Group) {
      const double size =
          2 * static_cast<double>(x.element_count()) / static_cast<double>(statistics.size());
      check_running(mean, 0, before, statistics, o.training ? o.momentum : 0, 1);
      check_running(variance, 1, before, statistics, o.training ? o.momentum : 0,
                    size / (size - 1));
    }

    const Tensor dx = empty(types.input, shape, layout),
                 of_residual = empty(types.input, shape, layout);
    const Tensor of_weight = empty(types.parameters, channels),
                 of_bias = empty(types.parameters, channels);
    o.backward(g, x, record, dx, of_weight, of_bias,
               adds ? std::optional<TensorView>(of_residual) : std::nullopt);
    const reference::Norm::Gradients gradients = expected.gradients(record.read(), g.read());
    ASSERT_TRUE(matches(dx, gradients.input));
    ASSERT_TRUE(matches(of_weight, gradients.weight));
    ASSERT_TRUE(matches(of_bias, gradients.bias));
    ASSERT_TRUE(!adds || matches(of_residual, gradients.residual));
  }

  void check_random_step(const AnyNorm& o, const Dims& shape, NormTypes types, Layout layout,
                         bool adds = false) {
    check_step(o, random(types.input, shape, -2, 3, layout), types, layout, adds);
  }

  // `part` is 0 for the mean, and 1 for the variance.
  static void check_running(const Tensor& running, size_t part, const Values& before,
                            const Values& statistics, double momentum, double correction) {
    const size_t channels = running.element_count();
    EXPECT_TRUE(matches(
        running, each(running, [&](int64_t c) {
          double sum = 0, images = 0;
          for (size_t i = 2 * c + part; i < statistics.size(); i += 2 * channels)
            sum += statistics[i], ++images;
          const double value =
              (1 - momentum) * before[2 * c + part] + momentum * correction * sum / images;
          return Expected{value, 64 * reference::epsilon(running.dtype()) * (1 + std::abs(value))};
        })));
  }

  static std::vector<const detail::Kernel*> kernels() {
    const auto all = detail::kernels::of_norms();
    return {all.begin(), all.end()};
  }
};

TEST_P(Norms, EveryPassMatchesTheReference) {
  for (const detail::Epilogue& epilogue : detail::kFusedActivations) {
    auto sweep = [&](const auto& /*forced*/) {
      for (const DType type : kFloatTypes) {
        for (const Layout layout : kDenseLayouts) {
          AnyNorm o = norm_of(one_of(kNormKinds), 3);
          o.activation = epilogue.name;
          const Dims odd = {3, 9, 13, 17};
          for (const bool adds : {false, true}) check_random_step(o, odd, {type}, layout, adds);
          check_random_step(o, {2, 6, 20, 32}, {type}, layout, /*adds=*/true);  // with no edges
          check_random_step(o, odd, {type, detail::compute_type(type)}, layout);
        }
      }
    };
    cover(kernels(), sweep, &epilogue);
  }
}

TEST_P(Norms, EveryTypeOfParametersAndStatistics) {
  cover(kernels(), [&](const auto& /*forced*/) {
    for (const DType type : kFloatTypes) {
      for (const DType parameters : {type, detail::compute_type(type)}) {
        for (const DType running : {type, detail::compute_type(type)}) {
          for (const Layout layout : kDenseLayouts) {
            AnyNorm o =
                norm_of(layout == Layout::Contiguous ? NormKind::Instance : NormKind::Batch);
            for (const bool training : {true, false}) {
              o.training = training;
              check_random_step(o, {2, 8, 40}, {type, type, parameters, running}, layout);
            }
          }
        }
      }
    }
  });
}

// These have several slices, tiles, copies or folded planes, or are shorter than a vector.
TEST_P(Norms, EveryWayToCutATensor) {
  for (const Dims& shape : {Dims{1, 2, 40'003},
                            {2, 2, 9000},
                            {2, 2310, 5},
                            {1, 40, 1500},
                            {70, 6, 7, 7},
                            {300, 10},
                            {2, 2, 2},
                            {3, 4, 2, 3, 4},
                            {9, 4100, 2}}) {
    for (const NormKind kind : kNormKinds) {
      if (shape.size() == 2 && kind == NormKind::Instance) continue;
      AnyNorm o = norm_of(kind, one_of(std::array<int64_t, 2>{1, 2}));
      o.activation = one_of(std::array{"relu", "relu6", "none"});
      for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast, Layout::Misaligned})
        check_random_step(o, shape, {one_of(kFloatTypes)}, layout, between(0, 1) == 1);
    }
  }
}

TEST_P(Norms, ATensorMayBeShorterThanOneVector) {
  for (const DType type : kFloatTypes)
    check_random_step(norm_of(NormKind::Group, 1), {1, 1, 3}, {type}, Layout::Contiguous, true);
}

TEST_P(Norms, AnyLayoutAndASecondKernel) {
  for (const Layout layout : kLayouts) {
    AnyNorm o = norm_of(one_of(kNormKinds));
    o.activation = "elu", o.activation_options = {0.5};
    const DType type = one_of(kFloatTypes);
    for (const bool adds : {false, true})
      check_step(o, random(type, {3, 4, 5, 6}, -2, 3, one_of(kLayouts)), {type}, layout, adds);
  }
}

TEST_P(Norms, ALargeMeanDoesNotCancelEvenAfterAnOutlier) {
  for (const NormKind kind : kNormKinds) {
    for (const Layout layout : kDenseLayouts) {
      const Tensor x = random(DType::F32, {2, 4, 5000}, 9998.3, 10001.7, layout);
      check_step(norm_of(kind), x, {DType::F32}, layout);
      Values values = support::random_values(generator(), DType::F32, x.element_count(), -1, 1);
      for (size_t i = 0; i < values.size(); i += 5000) values[i] = 1000;
      x.write(values);
      check_step(norm_of(kind), x, {DType::F32}, layout);
    }
  }
}

TEST_P(Norms, AConstantGroupGivesItsBiasExactly) {
  for (const NormKind kind : kNormKinds) {
    for (const DType type : kFloatTypes) {
      const Tensor x = random(type, {3, 4, 777}, 1234.5, 1234.5, one_of(kDenseLayouts));
      const Tensor bias = of(Values(4, 0.25), type);
      AnyNorm o = norm_of(kind);
      o.bias = bias;
      o.forward(x, x);
      EXPECT_TRUE(holds(x, Values(x.element_count(), 0.25)));
    }
  }
}

TEST_P(Norms, ANanStaysInItsGroup) {
  const Dims shape = {2, 4, 37};
  for (const NormKind kind : kNormKinds) {
    for (const Layout layout : kDenseLayouts) {
      // The first element is what a GPU's idle steps load, and the others lie beside another group.
      for (const int64_t place : {0, 2 * 37 - 1, 4 * 37}) {
        const Tensor x = random(DType::BF16, shape, -1, 1, layout),
                     y = empty(DType::BF16, shape, layout);
        const Tensor g = random(DType::BF16, shape, -1, 1, layout),
                     dx = empty(DType::BF16, shape, layout);
        Values values = x.read();
        values[place] = NAN;
        x.write(values);
        AnyNorm o = norm_of(kind);
        o.activation = "relu";
        const Tensor record = empty(DType::F32, o.statistics_shape(shape));
        o.forward(x, y, record);
        o.backward(g, x, record, dx);
        auto group = [&](int64_t i) {
          return kind == NormKind::Group      ? i / 74
                 : kind == NormKind::Instance ? i / 37
                                              : i / 37 % 4;
        };
        for (const Values& result : {y.read(), dx.read()}) {
          for (int64_t i = 0; i < std::ssize(result); ++i)
            ASSERT_EQ(std::isnan(result[i]), group(i) == group(place)) << i << " and " << place;
        }
      }
    }
  }
}

TEST_P(Norms, FrozenStatisticsKeepAnInfiniteInputOutOfTheGradient) {
  const Tensor x = of({INFINITY, 1}, DType::F32, Dims{2, 1}),
               g = of({2, 4}, DType::F32, Dims{2, 1});
  const Tensor dx = empty(DType::F32, {2, 1});
  batch_norm_backward(g, x, of({0, 4}, DType::F32, Dims{1, 2}), dx, {}, {}, {}, {.eps = 0});
  EXPECT_TRUE(holds(dx, {1, 2}));
}

TEST_P(Norms, AnEmptyBatchKeepsItsRunningStatisticsAndHasGradientsOfZero) {
  const Tensor x = empty(DType::F32, {0, 2, 3}), record = empty(DType::F32, {2, 2});
  const Tensor mean = of({1, 2}), variance = of({3, 4}), of_bias = empty(DType::F32, {2});
  const BatchNormOptions o{.training = true, .running_mean = mean, .running_var = variance};
  batch_norm(x, x, record, o);
  batch_norm_backward(x, x, record, x, {}, of_bias, {}, o);
  EXPECT_TRUE(holds(mean, {1, 2}) && holds(variance, {3, 4}) && holds(of_bias, {0, 0}));
}

TEST_P(Norms, TheBitsDoNotDependOnTheThreads) {
  for (const Layout layout : kDenseLayouts) {
    const Tensor x = random(DType::F32, {3, 10, 9001}, -1, 2, layout),
                 y = empty(DType::F32, x.shape(), layout);
    const Tensor record = empty(DType::F32, {10, 2}), dx = empty(DType::F32, x.shape(), layout);
    auto step = [&](int threads) {
      norm_of(NormKind::Batch).forward(x, y, record, {.threads = threads});
      norm_of(NormKind::Batch).backward(y, x, record, dx, {}, {}, {}, {.threads = threads});
      return dx.read();
    };
    const Values alone = step(1);
    EXPECT_TRUE(same_bits(step(5), alone));
  }
}

TEST_P(Norms, BadOptionsWriteNothing) {
  const Tensor x = random(DType::F32, {2, 2, 3}, -1, 1), y = empty(DType::F32, x.shape());
  const Tensor mean = of({1, 2}), variance = of({3, 4});
  auto refuses = [&](ErrorCode code, const char* words, auto change) {
    BatchNormOptions o{.training = true, .running_mean = mean, .running_var = variance};
    change(o);
    EXPECT_TRUE(throws(code, words, [&] { batch_norm(x, y, {}, o); })) << words;
    EXPECT_TRUE(holds(mean, {1, 2}) && holds(variance, {3, 4}) && holds(y, Values(12, NAN)));
  };
  using enum ErrorCode;
  refuses(InvalidArgument, "got 'swish'", [](auto& o) { o.activation = "swish"; });
  refuses(InvalidArgument, "takes 0 options", [](auto& o) { o.activation_options = {1}; });
  refuses(InvalidArgument, "min_val",
          [](auto& o) { o.activation = "hardtanh", o.activation_options = {2}; });
  refuses(InvalidArgument, "both", [](auto& o) { o.running_var.reset(); });
  refuses(InvalidArgument, "are needed", [](auto& o) { o = {}; });
  refuses(Overlap, "running_var overlaps running_mean", [&](auto& o) { o.running_var = mean; });
  refuses(Overlap, "running_mean overlaps weight", [&](auto& o) { o.weight = mean; });
}

HALOKERN_ON_EVERY_BACKEND(Norms);

TEST(NormLimits, AreRefusedInADryRunToo) {
  auto norm = [](const Dims& shape) {
    return [=] {
      DryRun plan;
      const TensorView x(nullptr, DType::F32, shape);
      group_norm(x, x, {}, {}, {.dry_run = &plan});
    };
  };
  EXPECT_NO_THROW(norm({20, 1'000'000, 2})());
  EXPECT_NO_THROW(norm({2, 9, 500'000'000})());
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "channels", norm({1, 1'000'001, 2})));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "planes", norm({21, 1'000'000, 2})));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "in a channel", norm({2, 9, 500'000'001})));
}

}  // namespace
}  // namespace halokern::test
