// Only tensors of many megabytes are prefetched or streamed, so these tests force it on small ones.
#include "runtime/cpu/hardware.h"
#include "tests/operators/interpolate_test.h"
#include "tests/operators/pointwise_test.h"

namespace halokern::test {
namespace {

using detail::cpu::Traffic;

class CacheTraffic : public BackendTest {
 protected:
  void expect_the_same_bits(DType type, const Dims& shape, Layout layout,
                            const std::function<void(const Tensor& output)>& call) {
    auto result_with = [&](Traffic traffic) {
      detail::Overrides overrides;
      overrides.best_cpu_target = GetParam();
      overrides.traffic = traffic;
      overrides.plan = plan_;
      const detail::ScopedOverrides scope(overrides);
      const Tensor output = empty(type, shape, layout);
      call(output);
      return output.read();
    };
    const Values cached = result_with(Traffic::Cached);
    for (const Traffic traffic : {Traffic::Prefetched, Traffic::Streamed}) {
      EXPECT_TRUE(same_bits(result_with(traffic), cached))
          << detail::concat(type, " ", shape, " layout ", static_cast<int>(layout), " traffic ",
                            static_cast<int>(traffic));
    }
  }

  std::string_view plan_;
};

TEST_P(CacheTraffic, ChangesNoPointwiseResult) {
  for (const DType type : kFloatTypes) {
    for (const Layout layout : kLayouts) {
      const Dims shape = {2, 3, 5, between(200, 300)};
      const Tensor x = random(type, shape, -2, 2, layout), g = random(type, shape, 0, 1, layout);
      const Mask mask(x);
      auto check = [&](const auto& call) { expect_the_same_bits(type, shape, layout, call); };
      check([&](const Tensor& y) { leaky_relu(x, y); });
      check([&](const Tensor& y) { hardtanh_with_mask(x, y, mask.view); });
      check([&](const Tensor& dx) { hardtanh_backward_from_mask(g, mask.view, dx); });
      check([&](const Tensor& dx) { gelu_backward(g, x, dx); });
      check([&](const Tensor& noise) {
        rrelu(x, empty(type, shape, layout), noise, {.training = true});
      });
      expect_the_same_bits(type, {}, Layout::Contiguous, [&](const Tensor& loss) {
        binary_cross_entropy_with_logits(x, g, loss);
      });
    }
  }
}

TEST_P(CacheTraffic, ChangesNoInterpolation) {
  using enum Layout;
  const std::vector<std::tuple<Dims, Dims, Layout>> cases = {
      {{2, 3, 9, 37}, {2, 3, 18, 74}, Contiguous},
      {{2, 3, 9, 32}, {2, 3, 36, 128}, Contiguous},
      {{2, 3, 9, 37}, {2, 3, 23, 301}, Misaligned},
      {{1, 3, 101}, {1, 3, 202}, PaddedRows},
      {{1, 64, 5, 7}, {1, 64, 10, 14}, ChannelsLast},
      {{1, 67, 5, 7}, {1, 67, 9, 11}, ChannelsLast}};
  for (const DType type : kFloatTypes) {
    for (const auto& [small, large, layout] : cases) {
      const Tensor x = random(type, small, -1, 1, layout), g = random(type, large, -1, 1, layout);
      for (const InterpolationMode mode : {Nearest, Linear, Cubic}) {
        expect_the_same_bits(type, large, layout,
                             [&](const Tensor& y) { interpolate(x, y, {mode}); });
        expect_the_same_bits(type, small, layout,
                             [&](const Tensor& dx) { interpolate_backward(g, dx, {mode}); });
      }
    }
  }
}

// These plans join their rows into runs. Rows may be shorter than a vector or longer than a run,
// and have gaps between them.
TEST_P(CacheTraffic, ChangesNoResultThatIsWrittenInOrder) {
  for (int i = 0; i < 120 && !HasFailure(); ++i) {
    const DType type = one_of(kFloatTypes);
    const Layout layout = one_of(kLayouts);
    const int64_t channels = one_of(std::array{1, 3, 19, 67}),
                  width = one_of(std::array<int64_t, 5>{3, 17, 33, 70, 1100 / channels});
    const Tensor x = random(type, {2, channels, 4, between(2, width)}, -1, 1, layout);
    plan_ = i % 3 == 0 ? "copy" : "expand";
    const InterpolationMode mode = i % 3 == 2 ? Linear : Nearest;
    expect_the_same_bits(type, {2, channels, between(5, 9), width}, layout,
                         [&](const Tensor& y) { interpolate(x, y, {mode}); });
  }
}

INSTANTIATE_TEST_SUITE_P(On, CacheTraffic,
                         testing::Values(Target::baseline, Target::avx2, Target::avx512),
                         backend_name);

TEST(Streaming, CopiesAnyStretchAndNothingElse) {
  if (detail::cpu::best_target() == Target::baseline) GTEST_SKIP() << "this CPU lacks AVX2";
  std::array<char, 160> source{};
  std::iota(source.begin(), source.end(), 1);
  for (int start = 0; start < 20; ++start) {
    for (int bytes = 0; bytes < 100; ++bytes) {
      alignas(16) std::array<char, 160> target{}, expected{};
      std::copy_n(source.begin(), bytes, expected.begin() + start);
      detail::cpu::stream(&target[start], source.data(), bytes);
      detail::cpu::finish_streaming();
      ASSERT_EQ(target, expected) << bytes << " bytes at " << start;
    }
  }
}

TEST(Streaming, IsOnlyForManyThreadsAndOutputsThatNoCacheHolds) {
  using detail::cpu::traffic_for;
  EXPECT_EQ(traffic_for(1 << 20, 1 << 20, 16), Traffic::Cached);
  EXPECT_EQ(traffic_for(1 << 22, 1 << 22, 16), Traffic::Prefetched);
  EXPECT_EQ(traffic_for(1 << 30, 0, 16), Traffic::Prefetched);
  EXPECT_EQ(traffic_for(1 << 30, 1 << 30, 2), Traffic::Prefetched);
  EXPECT_EQ(traffic_for(1 << 30, 1 << 30, 16), Traffic::Streamed);
}

}  // namespace
}  // namespace halokern::test
