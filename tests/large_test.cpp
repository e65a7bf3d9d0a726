// Tensors of more than 2^32 elements. These need 18 GB on the device, and run only with
// HALOKERN_LARGE_TESTS=1.
#include <cmath>

#include "tests/backend_test.h"
#include "tests/reference/activations.h"

namespace halokern::test {
namespace {

class Large : public BackendTest {
 protected:
  void SetUp() override {
    if (std::getenv("HALOKERN_LARGE_TESTS") == nullptr)
      GTEST_SKIP() << "set HALOKERN_LARGE_TESTS=1";
    BackendTest::SetUp();
  }

  static constexpr int64_t kCount = (int64_t{1} << 32) + 12345;

  support::Memory filled_with(double value, int64_t count) {
    support::Memory memory(device(), 2 * count);
    std::uint16_t bits = 0;
    reference::encode(DType::BF16, value, &bits);
    memory.write(0, &bits, 2);
    memory.repeat(2);
    return memory;
  }
  static double at(const support::Memory& memory, int64_t index) {
    std::uint16_t bits = 0;
    memory.read(2 * index, &bits, 2);
    return reference::decode(DType::BF16, &bits);
  }
};

TEST_P(Large, ActivationsAndLosses) {
  const support::Memory data = filled_with(-2, kCount), factors(device(), 2 * kCount);
  const TensorView x(data.data(), DType::BF16, {kCount}, device()),
      noise(factors.data(), DType::BF16, {kCount}, device());
  leaky_relu(x, x, {0.5});
  const Tensor loss = empty(DType::F32, {}), zero = of({0}, DType::BF16);
  binary_cross_entropy_with_logits(
      x, ConstTensorView(zero.data(), DType::BF16, {kCount}, Dims{0}, device()), loss);
  EXPECT_TRUE(holds(loss, {std::log1p(std::exp(-1.0))}, 1e-6));

  rrelu(x, x, noise, {.training = true});
  for (int64_t index = kCount - 1; index >= 0; index -= kCount / 101) {
    ASSERT_EQ(at(data, index), -reference::rrelu_noise(DType::BF16, -1, index, {})) << index;
  }
}

TEST_P(Large, InterpolateChannelsLast) {
  const Dims small = {17, 256, 1, 1}, large = {17, 256, 1024, 1024};
  constexpr int64_t kImage = int64_t{256} << 20;
  Values values;
  for (int n = 0; n < 17; ++n) values.insert(values.end(), 256, n + 1);
  const Tensor x(device(), DType::BF16, small, values, Layout::ChannelsLast);

  for (const InterpolationMode mode : {InterpolationMode::Nearest, InterpolationMode::Bilinear}) {
    for (const Dims& strides : {channels_last_strides(large), contiguous_strides(large)}) {
      const support::Memory memory = filled_with(0, 17 * kImage);
      const TensorView y(memory.data(), DType::BF16, large, strides, device());
      interpolate(x, y, {mode});
      for (int64_t index = 17 * kImage - 1; index >= 0; index -= kImage / 7)
        ASSERT_EQ(at(memory, index), index / kImage + 1) << index;
      if (mode == InterpolationMode::Nearest) continue;

      const Dims half = {17, 256, 64, 64};
      const Tensor dx =
          empty(DType::BF16, half, strides[1] == 1 ? Layout::ChannelsLast : Layout::Contiguous);
      interpolate_backward(y, dx, {mode});
      const Values sums = dx.read();
      for (size_t i = 0; i < sums.size(); i += 4099)
        ASSERT_EQ(sums[i], 256 * values[i / 4096]) << i;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(On, Large, testing::Values(Target::avx2, Target::cuda), backend_name);

}  // namespace
}  // namespace halokern::test
