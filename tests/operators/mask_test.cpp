// The rules of the mask. Its values are tested with each activation.
#include "tests/operators/pointwise_test.h"

namespace halokern::test {
namespace {

class Masks : public PointwiseTest {
 protected:
  void expect_dense_kernels(const Tensor& x, const Tensor& g) {
    const Mask mask(x);
    const auto forms = forms_launched_by([&] {
      relu_with_mask(x, x, mask.view);
      relu_backward_from_mask(g, mask.view, x);
    });
    EXPECT_EQ(forms,
              (std::set<std::string>{"relu_with_mask:dense", "relu_backward_from_mask:dense"}));
  }
};

TEST(MaskBytes, IsOneBitAnElementInWholeBlocks) {
  EXPECT_EQ(mask_bytes({0, 5}), 0);
  EXPECT_EQ(mask_bytes({}), 32);
  EXPECT_EQ(mask_bytes({64, 64, 128, 128}), 8 << 20);
}

TEST_P(Masks, ANegativeSlopeWorksInPlace) {
  const Tensor x = of({-2, 0, 3}), g = of({1, 1, 1});
  const Mask mask(x);
  leaky_relu_with_mask(x, x, mask.view, {-0.5});
  leaky_relu_backward_from_mask(g, mask.view, g, {-0.5});
  EXPECT_TRUE(holds(x, {1, 0, 3}));
  EXPECT_TRUE(holds(g, {-0.5, -0.5, 1}));
}

TEST_P(Masks, DenseTensorsOfAnyOrderAndSlicedGradientsAreFast) {
  if (GetParam() == Target::baseline) GTEST_SKIP() << "the baseline has only the strided kernels";
  const Dims shape = {2, 32, 4, 8};
  for (const auto& [dense, sliced] : {std::pair(Layout::Contiguous, Layout::ChannelSlice),
                                      std::pair(Layout::ChannelsLast, Layout::ChannelsLast)}) {
    expect_dense_kernels(random(DType::F32, shape, -1, 1, dense),
                         random(DType::F32, shape, -1, 1, sliced));
  }
}

TEST_P(Masks, AreVectorisedInFloat64) {
  if (GetParam() == Target::baseline) GTEST_SKIP() << "the baseline has only the strided kernels";
  const Tensor x = random(DType::F64, {2, 32, 4, 8}, -1, 1);
  expect_dense_kernels(x, x);
}

TEST_P(Masks, AMaskThatDoesNotFitIsRefusedBeforeWriting) {
  const Tensor x = of(Values(32, -1)), y = of(Values(32, 7));
  const Mask shorter(of({1})), half(of(Values(32, 1), DType::F16));
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "needs 32 bytes, got 31",
                     [&] { relu_with_mask(x, y, MaskView(half.bytes.data(), 31, x)); }));
  EXPECT_TRUE(
      throws(ErrorCode::ShapeMismatch, "mask", [&] { relu_with_mask(x, y, shorter.view); }));
  EXPECT_TRUE(
      throws(ErrorCode::TypeMismatch, "mask", [&] { relu_backward_from_mask(x, half.view, y); }));
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "mask has a null pointer",
                     [&] { relu_with_mask(x, y, MaskView(nullptr, 32, x)); }));
  for (const Tensor* taken : {&x, &y}) {
    EXPECT_TRUE(throws(ErrorCode::Overlap, "mask overlaps",
                       [&] { relu_with_mask(x, y, MaskView(taken->data(), 32, x)); }));
  }
  EXPECT_TRUE(holds(y, Values(32, 7)));
}

HALOKERN_ON_EVERY_BACKEND(Masks);

}  // namespace
}  // namespace halokern::test
