// Tensors of more than 2^32 elements on CUDA, which take 18 GB, and of more than 2^31 on the CPU,
// which take 9 GB. They run only with HALOKERN_LARGE_TESTS=1.
#include <cmath>

#include "tests/reference/activations.h"
#include "tests/reference/losses.h"
#include "tests/reference/norms.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using enum DType;

// Values repeat with a prime period, so an index that wraps at a power of two meets another value.
constexpr int64_t kPeriod = 251;
double value_at(int64_t index) { return static_cast<double>(index % kPeriod - 200) / 32; }

class Large : public BackendTest {
 protected:
  void SetUp() override {
    if (std::getenv("HALOKERN_LARGE_TESTS") == nullptr)
      GTEST_SKIP() << "set HALOKERN_LARGE_TESTS=1";
    BackendTest::SetUp();
  }

  int64_t limit() const { return int64_t{1} << (GetParam() == Target::cuda ? 32 : 31); }
  int64_t count() const { return limit() + 12345; }
  TensorView flat(const support::Memory& memory) const {
    return {memory.data(), BF16, {count()}, device()};
  }

  static void fill(const support::Memory& memory) {
    std::array<std::uint16_t, kPeriod> period{};
    for (int64_t i = 0; i < kPeriod; ++i) reference::encode(BF16, value_at(i), &period[i]);
    memory.write(0, period.data(), sizeof period);
    memory.repeat(sizeof period);
  }

  // Checks elements all along the memory, and those around each multiple of 2^29.
  template <class Formula>
  static testing::AssertionResult follows(const support::Memory& memory, Formula formula) {
    const auto size = static_cast<int64_t>(memory.size() / 2);
    std::vector<int64_t> indices;
    for (int64_t index = size - 1; index >= 0; index -= size / 1009) indices.push_back(index);
    for (int64_t edge = 1 << 29; edge < size; edge += 1 << 29)
      indices.insert(indices.end(), {edge - 1, edge, edge + 1});
    for (const int64_t index : indices) {
      std::uint16_t bits = 0;
      memory.read(2 * index, &bits, 2);
      const std::array<Expected, 1> expected = {formula(index)};
      if (auto miss =
              reference::first_mismatch(BF16, Values{reference::decode(BF16, &bits)}, expected))
        return testing::AssertionFailure() << "at " << index << ": " << *miss;
    }
    return testing::AssertionSuccess();
  }
};

TEST_P(Large, Activations) {
  const support::Memory first(device(), 2 * count()), second(device(), 2 * count());
  const TensorView x = flat(first), y = flat(second);
  fill(first);
  leaky_relu(x, y, {0.5});
  EXPECT_TRUE(follows(second, [](int64_t i) {
    return reference::activation_named("leaky_relu").value({BF16, value_at(i), 0, {0.5}});
  }));

  // Backwards, which takes the strided kernel.
  const ConstTensorView reversed(first.data() + first.size() - 2, BF16, {count()}, Dims{-1},
                                 device());
  hardtanh_backward(reversed, x, y);
  EXPECT_TRUE(follows(second, [&](int64_t i) {
    return reference::activation_named("hardtanh")
        .gradient({BF16, value_at(i), value_at(count() - 1 - i), {-1, 1}});
  }));

  // The mask is written in vectors, and then element by element.
  const support::Memory bits(device(), mask_bytes(x.shape()));
  const MaskView mask(bits.data(), bits.size(), x);
  for (const bool forwards : {true, false}) {
    if (!forwards && GetParam() != Target::cuda) break;  // minutes on a CPU
    relu_with_mask(forwards ? x : reversed, y, mask);
    relu_backward_from_mask(x, mask, y);
    EXPECT_TRUE(follows(second, [&](int64_t i) {
      return reference::exactly(BF16,
                                value_at(forwards ? i : count() - 1 - i) > 0 ? value_at(i) : 0);
    }));
  }

  rrelu(x, x, y, {.training = true});
  EXPECT_TRUE(follows(first, [](int64_t i) {
    return reference::exactly(BF16, value_at(i) * reference::rrelu_noise(BF16, value_at(i), i, {}));
  }));
}

// Each channel has every value of the period equally often, so all have the same statistics.
TEST_P(Large, Norms) {
  const int64_t plane = (limit() / (15 * kPeriod) + 1) * kPeriod;
  const Dims shape = {3, 5, plane};
  const support::Memory first(device(), 30 * plane), second(device(), 30 * plane);
  fill(first);
  reference::Norm period{BF16, {1, 1, kPeriod}, 1, false};
  period.activation = "relu";
  for (int64_t i = 0; i < kPeriod; ++i)
    period.input.push_back(reference::rounded(BF16, value_at(i)));
  const std::vector<Expected> statistics = period.statistics();
  const std::vector<Expected> output = period.output(values_of(statistics));

  for (const Dims& strides : {contiguous_strides(shape), channels_last_strides(shape)}) {
    const TensorView x(first.data(), BF16, shape, strides, device());
    const TensorView y(second.data(), BF16, shape, strides, device());
    const Tensor record = empty(F32, {5, 2});
    const BatchNormOptions options{.training = true, .activation = "relu"};
    batch_norm(x, y, record, options);
    EXPECT_TRUE(matches(record, each(record, [&](int64_t i) { return statistics[i % 2]; })));
    EXPECT_TRUE(follows(second, [&](int64_t i) { return output[i % kPeriod]; }));

    const Values given = record.read();
    const auto gradients = period.gradients({given[0], given[1]}, period.input);
    batch_norm_backward(x, x, record, y, {}, {}, {}, options);
    EXPECT_TRUE(follows(second, [&](int64_t i) { return gradients.input[i % kPeriod]; }));
  }
}

// Each image is mirrored, and so is its gradient.
TEST_P(Large, Sampling) {
  constexpr int64_t kSide = 512, kImage = 9 * kSide * kSide;
  const int64_t images = limit() / kImage + 1;
  const support::Memory first(device(), 2 * images * kImage), second(device(), 2 * images * kImage);
  fill(first);
  const Dims shape = {images, 9, kSide, kSide};
  const TensorView x(first.data(), BF16, shape, device()), y(second.data(), BF16, shape, device());
  const Tensor mirror = of({-1, 0, 0, 0, 1, 0});
  const ConstTensorView theta(mirror.data(), F32, {images, 2, 3}, {0, 3, 1}, device());
  auto mirrored = [](int64_t i) { return Expected{value_at(i ^ (kSide - 1)), 0}; };
  warp_affine(x, theta, y);
  EXPECT_TRUE(follows(second, mirrored));
  second.fill(std::byte{0xff});
  warp_affine_backward(x, x, theta, y, {});
  EXPECT_TRUE(follows(second, mirrored));
}

TEST_P(Large, Losses) {
  const support::Memory first(device(), 2 * count()), second(device(), 2 * count());
  const TensorView x = flat(first), t = flat(second);
  fill(first);
  hardtanh(x, t, {0.25, 0.75});
  auto at = [](int64_t i, double g = 1) {
    return reference::bce_with_logits(BF16,
                                      {value_at(i), std::clamp(value_at(i), 0.25, 0.75), 1, 1, g});
  };

  const Tensor loss = empty(F32, {});
  binary_cross_entropy_with_logits(x, t, loss);
  reference::LossSum sum;
  for (int64_t i = 0; i < kPeriod; ++i) {
    const int64_t repeats = (count() - i + kPeriod - 1) / kPeriod;
    sum.add(at(i).loss.value, static_cast<double>(repeats));
  }
  EXPECT_TRUE(matches(loss, {sum.total(BF16, 1 / static_cast<double>(count()))}));

  binary_cross_entropy_with_logits_backward(of({3}, F32, Dims{}), x, t, x, {Reduction::Sum});
  EXPECT_TRUE(follows(first, [&](int64_t i) { return at(i, 3).input_gradient; }));
}

TEST_P(Large, Interpolate) {
  constexpr int64_t kChannels = 256;
  const int64_t images = limit() / (kChannels << 20) + 1;
  Values planes(images * kChannels), corners;
  for (int64_t i = 0; i < std::ssize(planes); ++i) {
    planes[i] = value_at(i);
    corners.insert(corners.end(), 4, planes[i]);
  }

  // Odd rows take other kernels.
  for (const auto& [layout, width] : {std::pair(Layout::ChannelsLast, 1024),
                                      {Layout::Contiguous, 1024},
                                      {Layout::Contiguous, 1025}}) {
    const bool last = layout == Layout::ChannelsLast;
    const Dims large = {images, kChannels, 1024, width};
    const int64_t pixels = large[2] * large[3];
    const support::Memory memory(device(), 2 * support::element_count(large));
    const Tensor x(device(), BF16, {images, kChannels, 2, 2}, corners, layout);
    const TensorView y(memory.data(), BF16, large,
                       last ? channels_last_strides(large) : contiguous_strides(large), device());
    for (const InterpolationMode mode : {InterpolationMode::Nearest, InterpolationMode::Bilinear}) {
      memory.fill(std::byte{0xff});
      interpolate(x, y, {mode});
      ASSERT_TRUE(follows(memory, [&](int64_t i) {
        const int64_t image = i / (kChannels * pixels);
        return Expected{planes[last ? image * kChannels + i % kChannels : i / pixels], 0};
      }));
    }
    if (width % 64 != 0) continue;

    const Tensor dx = empty(BF16, {images, kChannels, 64, 64}, layout);
    interpolate_backward(y, dx, {InterpolationMode::Bilinear});
    const Values sums = dx.read();
    for (size_t i = 0; i < sums.size(); i += 4099) ASSERT_EQ(sums[i], 256 * planes[i / 4096]) << i;
  }
}

// Each mask is set inside its box, whose height follows the period.
TEST_P(Large, Masks) {
  constexpr int64_t kSide = 1024;
  const int64_t planes = limit() / (kSide * kSide) + 3;
  Values edges;
  for (int64_t c = 0; c < planes; ++c)
    edges.insert(edges.end(), {0, 0, kSide, static_cast<double>(4 * (c % kPeriod))});
  const Tensor x = of(Values(planes, 1), F32, Dims{1, planes, 1, 1}),
               boxes = of(edges, F32, Dims{1, planes, 4});
  const support::Memory memory(device(), planes * kSide * kSide);
  memory.fill(std::byte{0xff});
  interpolate_threshold(x, {memory.data(), Bool, {1, planes, kSide, kSide}, device()},
                        {.boxes = boxes});
  for (int64_t row = planes * kSide - 1; row >= 0; row -= 4099) {
    std::uint8_t flag = 2;
    memory.read(row * kSide + row % kSide, &flag, 1);
    ASSERT_EQ(flag, row % kSide < 4 * (row / kSide % kPeriod) ? 1 : 0) << row;
  }
}

// The pictures lie at both ends, and zeros between them.
TEST_P(Large, Patches) {
  const int64_t patches = count() / 1024;
  const Tensor pixels = of({64}, U8, Dims{1, 1, 1});
  const Picture picture{pixels, {PictureSize{64, 64}}};
  const support::Memory memory(device(), patches * 2048);
  memory.fill(std::byte{0xff});
  prepare_patches({picture, picture}, {memory.data(), BF16, {patches, 1, 1, 32, 32}, device()},
                  {1, {0, patches - 4}}, {.scale = 1});
  EXPECT_TRUE(follows(memory, [&](int64_t i) {
    return Expected{i / 1024 < 4 || i / 1024 >= patches - 4 ? 64.0 : 0.0, 0};
  }));
}

INSTANTIATE_TEST_SUITE_P(On, Large, testing::Values(Target::avx2, Target::cuda), backend_name);

}  // namespace
}  // namespace halokern::test
