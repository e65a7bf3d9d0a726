// Views, and the checks that every operator shares.
#include <dlpack/dlpack.h>

#include <cmath>

#include "runtime/core/numbers.h"
#include "runtime/core/overlap.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

TEST(Views, TakeTheirTypeFromThePointer) {
  std::vector<double> data(24);
  const TensorView view(data.data(), {2, 3, 4});
  EXPECT_EQ(view.dtype(), DType::F64);
  EXPECT_EQ(view.strides(), (Dims{12, 4, 1}));
  EXPECT_EQ(channels_last_strides(view.shape()), (Dims{12, 1, 3}));
  EXPECT_EQ(TensorView(data.data(), {}).element_count(), 1);
  static_assert(!std::is_constructible_v<TensorView, const float*, Dims>,
                "const inputs stay const");
}

TEST(Views, RefuseImpossibleShapesAtOnce) {
  auto view = [](const Dims& shape, const Dims& strides) {
    return [=] { ConstTensorView(nullptr, DType::F32, shape, strides); };
  };
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "negative", view({2, -1}, {1, 1})));
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "one stride an axis", view({2, 2}, {1})));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "2^56", view({1LL << 40, 1LL << 40}, {0, 0})));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "2^56", view({3}, {INT64_MIN})));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "16 axes", [] { return Dims(std::vector(17, 1)); }));
}

TEST(Views, ConvertFromDlpack) {
  std::array<float, 7> data = {9, -1, 2, -3, 4, -5, 6};
  std::array<int64_t, 2> shape = {3, 2}, strides = {1, 3};
  DLTensor tensor{data.data(),    {kDLCPU, 0},  2, {kDLFloat, 32, 1}, shape.data(),
                  strides.data(), sizeof(float)};
  const Tensor out(Device::cpu(), DType::F32, {3, 2});
  leaky_relu(from_dlpack(tensor), out, {0});
  EXPECT_TRUE(holds(out, {0, 4, 2, 0, 0, 6}));

  tensor.strides = nullptr;
  tensor.device = {kDLCUDA, 1};
  tensor.dtype = {kDLBfloat, 16, 1};
  EXPECT_EQ(from_dlpack(tensor).strides(), (Dims{2, 1}));
  EXPECT_EQ(from_dlpack(tensor).device(), Device::cuda(1));
  EXPECT_EQ(from_dlpack(tensor).dtype(), DType::BF16);
  tensor.dtype = {kDLUInt, 32, 1};
  EXPECT_EQ(from_dlpack(tensor).dtype(), DType::U32);
  tensor.dtype = {kDLComplex, 64, 1};
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "64 bits", [&] { from_dlpack(tensor); }));
}

std::multiset<const char*> bytes_of(const ConstTensorView& view) {
  std::multiset<const char*> bytes;
  const auto size = static_cast<int64_t>(size_of(view.dtype()));
  for (int64_t i = 0; i < view.element_count() * size; ++i) {
    int64_t rest = i / size, offset = i % size;
    for (int axis = 0; axis < view.rank(); rest /= view.shape()[axis++])
      offset += rest % view.shape()[axis] * view.strides()[axis] * size;
    bytes.insert(static_cast<const char*>(view.data()) + offset);
  }
  return bytes;
}

TEST(Overlap, AgreesWithListingEveryByte) {
  std::mt19937 random(5);
  std::vector<float> memory(1000);
  auto draw = [&] {
    Dims shape, strides;
    for (auto axes = random() % 4; axes > 0; --axes) {
      shape.push_back(static_cast<int64_t>(1 + random() % 4));
      strides.push_back(static_cast<int64_t>(random() % 25) - 12);
    }
    return ConstTensorView(&memory[490 + random() % 20],
                           random() % 2 == 0 ? DType::F16 : DType::F32, shape, strides);
  };
  for (int i = 0; i < 20000; ++i) {
    const ConstTensorView a = draw(), b = draw();
    const auto in_a = bytes_of(a), in_b = bytes_of(b);
    ASSERT_EQ(detail::overlaps_itself(a), std::ranges::adjacent_find(in_a) != in_a.end());
    ASSERT_EQ(detail::overlap(a, b),
              std::ranges::any_of(in_a, [&](const char* byte) { return in_b.contains(byte); }));
  }
}

TEST(Overlap, InterleavedSlicesOfOneBufferAreApart) {
  std::vector<float> data = {-1, 0, -2, 0, 3, 0};
  leaky_relu(TensorView(data.data(), {3}, Dims{2}), TensorView(&data[1], {3}, Dims{2}), {0.5});
  EXPECT_EQ(data, (std::vector<float>{-1, -0.5, -2, -1, 3, 3}));
}

TEST(Checks, NameTheOperatorTheArgumentAndTheCause) {
  std::vector<float> data(8, 1);
  const TensorView x(data.data(), {4});
  auto refuses = [&](ErrorCode code, const char* words, const TensorView& output,
                     const Context& context = {}) {
    return throws(code, words, [&] { leaky_relu(x, output, {}, context); });
  };
  EXPECT_TRUE(refuses(ErrorCode::ShapeMismatch,
                      "leaky_relu: output must have the shape of input, [4], got [2, 2]",
                      {&data[4], {2, 2}}));
  EXPECT_TRUE(
      refuses(ErrorCode::TypeMismatch, "float32, got float16", {&data[4], DType::F16, {4}}));
  EXPECT_TRUE(refuses(ErrorCode::DeviceMismatch, "got cuda:0", {&data[4], {4}, Device::cuda(0)}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "null pointer", {nullptr, DType::F32, {4}}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "multiple of 4",
                      {reinterpret_cast<char*>(&data[4]) + 1, DType::F32, {4}}));
  EXPECT_TRUE(refuses(ErrorCode::Overlap, "output overlaps input", {&data[1], {4}}));
  EXPECT_TRUE(refuses(ErrorCode::Overlap, "overlaps itself", {&data[4], {4}, Dims{0}}));
  EXPECT_TRUE(
      refuses(ErrorCode::Overlap, "scratch", {&data[4], {4}}, {.scratch = {data.data(), 16}}));
  EXPECT_TRUE(refuses(ErrorCode::LimitExceeded, "leaky_relu: the scratch memory", {&data[4], {4}},
                      {.scratch = {data.data(), SIZE_MAX}}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "threads", {&data[4], {4}}, {.threads = -1}));
  EXPECT_EQ(data, std::vector<float>(8, 1));
}

TEST(Checks, ADeviceThatIsNotThereIsAnError) {
  float value = 0;
  const TensorView view(&value, {1}, Device::cuda(cuda_device_count()));
  EXPECT_TRUE(throws(ErrorCode::DeviceUnavailable, "CUDA", [&] { leaky_relu(view, view); }));
}

TEST(Rounding, OfScalarsAgreesWithTheReference) {
  for (const double value : sweep_of(DType::F32)) {
    for (const DType type : {DType::F16, DType::BF16}) {
      for (const double near : {value, std::ldexp(std::round(std::ldexp(value, 11)), -11)}) {
        ASSERT_TRUE(same_bits({detail::round_to(type, near)},
                              {reference::rounded(type, static_cast<float>(near))}))
            << near;
      }
    }
  }
}

}  // namespace
}  // namespace halokern::test
