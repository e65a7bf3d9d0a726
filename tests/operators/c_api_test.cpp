// The C API gives the bits of the C++ one, on the same kernels.
// python/tests/packaging/test_c_api.py drives the shared library, with bad arguments too.
#include <dlpack/dlpack.h>

#include "halokern/halokern_c.h"
#include "tests/support/backend_test.h"

namespace halokern::test {
namespace {

using enum DType;

// Its address lasts to the end of the expression.
class InC {
 public:
  explicit InC(const ConstTensorView& view)
      : view_(view),
        tensor_{const_cast<void*>(view.data()),
                static_cast<int32_t>(view.dtype()),
                view.rank(),
                view_.shape().begin(),
                view_.strides().begin(),
                static_cast<int32_t>(view.device().type),
                view.device().index} {}
  operator const halokern_tensor*() const { return &tensor_; }

 private:
  ConstTensorView view_;
  halokern_tensor tensor_;
};

class CApi : public BackendTest {
 protected:
  // Each fills a tensor like `model`.
  template <class Cpp, class C>
  void expect_alike(const Tensor& model, Cpp in_cpp, C in_c) {
    const Tensor a = empty(model.dtype(), model.shape()), b = empty(model.dtype(), model.shape());
    const auto forms = forms_launched_by([&] { in_cpp(a); });
    EXPECT_EQ(forms, forms_launched_by(
                         [&] { EXPECT_EQ(in_c(InC(b)), HALOKERN_OK) << halokern_last_error(); }));
    EXPECT_TRUE(same_bits(b.read(), a.read()));
  }

  Tensor draw(const Dims& shape = {2, 3, 8, 16}) { return random(F32, shape, 0.1, 0.9); }
};

using T = const halokern_tensor*;
using Out = const Tensor&;

TEST_P(CApi, APictureWithNoStridesIsRowMajor) {
  const Tensor pixels = random(DType::U8, {5, 7, 4}, 0, 256);
  const halokern_picture picture{static_cast<const uint8_t*>(pixels.data()),
                                 {5, 7, 4},
                                 {},
                                 static_cast<int32_t>(device().type),
                                 0,
                                 {},
                                 0};
  const int32_t has_alpha = 1;
  halokern_prepare_pictures_options options = HALOKERN_PREPARE_PICTURES_DEFAULTS;
  options.has_alpha = &has_alpha;
  options.has_alpha_count = 1;
  expect_alike(
      draw({1, 4, 3, 9}), [&](Out y) { prepare_pictures({{pixels, {}, false, true}}, y); },
      [&](T y) { return halokern_prepare_pictures(&picture, 1, y, &options, nullptr); });
}

TEST_P(CApi, PatchesHaveCanvasesAndStarts) {
  const Tensor pixels = random(DType::U8, {5, 7, 3}, 0, 256);
  const halokern_picture picture{static_cast<const uint8_t*>(pixels.data()),
                                 {5, 7, 3},
                                 {},
                                 static_cast<int32_t>(device().type),
                                 0,
                                 {},
                                 0};
  const std::array<int64_t, 2> canvas = {4, 7};
  const int64_t start = 4;
  halokern_prepare_pictures_options options = HALOKERN_PREPARE_PICTURES_DEFAULTS;
  options.canvases = canvas.data();
  options.canvases_count = canvas.size();
  expect_alike(
      draw({12, 3, 1, 2, 2}),
      [&](Out y) {
        prepare_patches({{.pixels = pixels, .canvas = PictureSize{4, 7}}}, y, {2, {4}});
      },
      [&](T y) { return halokern_prepare_patches(&picture, 1, y, 2, &start, &options, nullptr); });
}

TEST_P(CApi, Resizes) {
  const Tensor x = draw(), g = draw({2, 3, 18, 36});
  const double factor = 2.3;
  halokern_interpolate_options c = HALOKERN_INTERPOLATE_DEFAULTS;
  c.mode = HALOKERN_BICUBIC;
  c.align_corners = 1;
  InterpolateOptions cpp{InterpolationMode::Bicubic, true};
  expect_alike(
      g, [&](Out y) { interpolate_like(x, g, y, cpp); },
      [&](T y) { return halokern_interpolate_like(InC(x), InC(g), y, &c, nullptr); });
  expect_alike(
      x, [&](Out dx) { interpolate_like_backward(g, g, dx, cpp); },
      [&](T dx) { return halokern_interpolate_like_backward(InC(g), InC(g), dx, &c, nullptr); });
  c.align_corners = 0;
  c.antialias = 1;
  c.scale_factor = &factor;
  c.scale_factor_count = 1;
  cpp = {InterpolationMode::Bicubic, false, true, {factor}};
  expect_alike(
      g, [&](Out y) { interpolate(x, y, cpp); },
      [&](T y) { return halokern_interpolate(InC(x), y, &c, nullptr); });
  c.recompute_scale_factor = 1;
  cpp.recompute_scale_factor = true;
  expect_alike(
      x, [&](Out dx) { interpolate_backward(g, dx, cpp); },
      [&](T dx) { return halokern_interpolate_backward(InC(g), dx, &c, nullptr); });
}

TEST_P(CApi, Losses) {
  const Tensor x = draw(), t = draw(), w = draw({16}), p = draw({8, 1}), g = draw({});
  const InC weight(w), pos_weight(p);
  halokern_bce_options c = HALOKERN_BCE_DEFAULTS;
  c.weight = weight;
  const BceOptions cpp{.weight = w};
  expect_alike(
      g, [&](Out y) { binary_cross_entropy(x, t, y, cpp); },
      [&](T y) { return halokern_binary_cross_entropy(InC(x), InC(t), y, &c, nullptr); });
  expect_alike(
      x, [&](Out y) { binary_cross_entropy_backward(g, x, t, y, cpp); },
      [&](T y) {
        return halokern_binary_cross_entropy_backward(InC(g), InC(x), InC(t), y, &c, nullptr);
      });
  expect_alike(
      x, [&](Out y) { binary_cross_entropy_target_backward(g, x, t, y, cpp); },
      [&](T y) {
        return halokern_binary_cross_entropy_target_backward(InC(g), InC(x), InC(t), y, &c,
                                                             nullptr);
      });

  const halokern_bce_with_logits_options d = {sizeof d, weight, pos_weight, HALOKERN_REDUCTION_SUM,
                                              0};
  const BceWithLogitsOptions sum{Reduction::Sum, w, p};
  expect_alike(
      g, [&](Out y) { binary_cross_entropy_with_logits(x, t, y, sum); },
      [&](T y) {
        return halokern_binary_cross_entropy_with_logits(InC(x), InC(t), y, &d, nullptr);
      });
  expect_alike(
      x, [&](Out y) { binary_cross_entropy_with_logits_backward(g, x, t, y, sum); },
      [&](T y) {
        return halokern_binary_cross_entropy_with_logits_backward(InC(g), InC(x), InC(t), y, &d,
                                                                  nullptr);
      });
  expect_alike(
      x, [&](Out y) { binary_cross_entropy_with_logits_target_backward(g, x, t, y, sum); },
      [&](T y) {
        return halokern_binary_cross_entropy_with_logits_target_backward(InC(g), InC(x), InC(t), y,
                                                                         &d, nullptr);
      });
}

TEST_P(CApi, ActivationsInEachForm) {
  const Tensor x = random(F32, {1000}, -2, 2), g = draw({1000}), n = draw({1000}),
               bits = empty(U8, {128});
  const InC like(x);
  const MaskView mask(TensorView(bits).data(), 128, x);
  const halokern_mask c_mask = {TensorView(bits).data(), 128, like};

  const halokern_hardtanh_options c = {sizeof c, -0.5, 1.25};
  const HardtanhOptions cpp{-0.5, 1.25};
  expect_alike(
      x, [&](Out y) { hardtanh(x, y, cpp); },
      [&](T y) { return halokern_hardtanh(like, y, &c, nullptr); });
  expect_alike(
      x, [&](Out y) { hardtanh_backward(g, x, y, cpp); },
      [&](T y) { return halokern_hardtanh_backward(InC(g), like, y, &c, nullptr); });
  expect_alike(
      x, [&](Out y) { elu_backward_from_result(g, x, y); },
      [&](T y) { return halokern_elu_backward_from_result(InC(g), like, y, nullptr, nullptr); });
  expect_alike(
      x, [&](Out y) { relu_with_mask(x, y, mask); },
      [&](T y) { return halokern_relu_with_mask(like, y, &c_mask, nullptr, nullptr); });
  expect_alike(
      x, [&](Out y) { relu_backward_from_mask(g, mask, y); },
      [&](T y) { return halokern_relu_backward_from_mask(InC(g), &c_mask, y, nullptr, nullptr); });

  const halokern_rrelu_options d = {sizeof d, 0.1, 0.4, 7, 8, 12, nullptr, 1, 0};
  const RReluOptions training{0.1, 0.4, true, 7, 8, 12};
  expect_alike(
      x, [&](Out y) { rrelu(x, y, n, training); },
      [&](T y) { return halokern_rrelu(like, y, InC(n), &d, nullptr); });
  expect_alike(
      x, [&](Out y) { rrelu_backward(g, x, {}, y); },
      [&](T y) { return halokern_rrelu_backward(InC(g), like, nullptr, y, nullptr, nullptr); });
  expect_alike(
      x, [&](Out y) { rrelu_backward_from_result(g, x, n, y, training); },
      [&](T y) {
        return halokern_rrelu_backward_from_result(InC(g), like, InC(n), y, &d, nullptr);
      });
  expect_alike(
      x, [&](Out y) { rrelu_with_mask(x, y, mask, training); },
      [&](T y) { return halokern_rrelu_with_mask(like, y, &c_mask, &d, nullptr); });
  expect_alike(
      x, [&](Out y) { rrelu_backward_from_mask(g, mask, y, training); },
      [&](T y) { return halokern_rrelu_backward_from_mask(InC(g), &c_mask, y, &d, nullptr); });
}

HALOKERN_ON_EVERY_BACKEND(CApi);

TEST(CApiBoundary, NoExceptionCrosses) {
  const Tensor x(Device::cpu(), F32, {1, 1, 5}), y(Device::cpu(), F32, {1, 1, 7});
  halokern_interpolate_options options = HALOKERN_INTERPOLATE_DEFAULTS;
  options.mode = HALOKERN_LINEAR;
  halokern_execution execution = HALOKERN_EXECUTION_DEFAULTS;
  execution.allocate = [](void*, size_t) -> void* { throw 42; };
  EXPECT_EQ(halokern_interpolate(InC(x), InC(y), &options, &execution), HALOKERN_UNEXPECTED_ERROR);
  EXPECT_STREQ(halokern_last_error(), "interpolate: a callback threw an exception");
}

TEST(CApiBoundary, ViewsADlpackTensor) {
  std::array<std::int16_t, 8> data{};
  std::array<int64_t, 2> shape = {2, 3}, strides = {1, 2};
  const DLTensor dl{data.data(),  {kDLCUDA, 3},   2, {kDLBfloat, 16, 1},
                    shape.data(), strides.data(), 4};
  halokern_tensor t{};
  ASSERT_EQ(halokern_from_dlpack(&dl, &t), HALOKERN_OK);
  EXPECT_EQ(
      std::tuple(t.data, t.dtype, t.rank, t.shape, t.strides, t.device_type, t.device_index),
      std::tuple(&data[2], HALOKERN_BFLOAT16, 2, shape.data(), strides.data(), HALOKERN_CUDA, 3));
}

}  // namespace
}  // namespace halokern::test
