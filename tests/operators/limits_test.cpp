// The limits on rank and size, at their edges. Dry runs need no memory behind the views.
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using enum ErrorCode;

TensorView shaped(const Dims& shape) { return {nullptr, DType::F32, shape}; }

TEST(Limits, TheHighestRankWorks) {
  const Dims shape = {2, 1, 2, 2, 2, 1, 2, 2, 2, 2, 1, 2, 2, 2, 2, 2};
  const Tensor x(Device::cpu(), DType::F32, shape, Values(1 << 13, -2), Layout::Transposed);
  const Tensor y(Device::cpu(), DType::F32, shape);
  leaky_relu(x, y, {0.5});
  EXPECT_TRUE(holds(y, Values(1 << 13, -1)));
}

TEST(Limits, AViewMayHaveTheMostElementsAndNoMore) {
  constexpr int64_t kMost = int64_t{1} << 56;
  EXPECT_EQ(shaped({kMost}).element_count(), kMost);
  for (const Dims& shape : {Dims{kMost + 1}, {1LL << 32, 1LL << 32}, {INT64_MAX, 2}, {0, kMost, 2}})
    EXPECT_TRUE(throws(LimitExceeded, "2^56", [&] { shaped(shape); }));
}

// No limit bounds such a stride, so arithmetic on it would overflow, which UBSan reports.
TEST(Limits, AnAxisOfLengthOneMayHaveAnyStride) {
  using enum InterpolationMode;
  for (const int64_t any : {INT64_MIN, INT64_MAX}) {
    for (const int64_t step : {1, 2}) {
      auto row = [&](std::vector<float>& values, int64_t length) {
        values.assign(length * step, -2);
        return TensorView(values.data(), DType::F32, {1, 1, 1, length}, {any, any, any, step});
      };
      std::vector<float> x, y;
      for (const InterpolationMode mode : {Nearest, Linear}) {
        const TensorView output = row(y, 6);
        y.assign(y.size(), 0);
        interpolate(row(x, 3), output, {mode});
        EXPECT_EQ(std::count(y.begin(), y.end(), -2.0F), 6);
      }
      const TensorView in_place = row(x, 3);
      std::vector<std::byte> bits(mask_bytes(in_place.shape()));
      leaky_relu_with_mask(in_place, in_place, {bits.data(), bits.size(), in_place}, {0.5});
      EXPECT_EQ(std::count(x.begin(), x.end(), -1.0F), 3);
    }
  }
}

TEST(Limits, OfInterpolationAreRefusedInADryRunToo) {
  auto resize = [](const Dims& from, const Dims& to, InterpolationMode mode) {
    return [=] {
      DryRun plan;
      interpolate(shaped(from), shaped(to), {mode}, {.dry_run = &plan});
    };
  };
  using enum InterpolationMode;
  EXPECT_NO_THROW(resize({1, 1, 2}, {1, 1, 1'000'000'000}, Nearest)());
  EXPECT_NO_THROW(resize({1, 1, 2, 2}, {1, 1, 40'000, 50'000}, Cubic)());
  EXPECT_TRUE(
      throws(LimitExceeded, "along an axis", resize({1, 1, 2}, {1, 1, 1'000'000'001}, Nearest)));
  EXPECT_TRUE(
      throws(LimitExceeded, "one channel", resize({1, 1, 2, 2}, {1, 1, 40'000, 50'001}, Cubic)));
  EXPECT_TRUE(throws(LimitExceeded, "weights", resize({1, 1, 9}, {1, 1, 1'000'000'000}, Cubic)));
  EXPECT_TRUE(throws(LimitExceeded, "scale_factor",
                     [] { interpolate_shape({1, 1, 2}, {}, {.scale_factor = {1e300}}); }));
}

}  // namespace
}  // namespace halokern::test
