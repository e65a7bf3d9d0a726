// The copy between layouts, and the blocks that take awkward operands to a formula's fast forms.
#include "runtime/planning/core/repack.h"

#include "kernels/core.h"
#include "tests/operators/pointwise_test.h"

namespace halokern::test {
namespace {

using enum DType;

// Short rows, few channels and many, several blocks, and blocks of several rows.
const std::vector<Dims> kShapes = {{2, 3, 701, 2},    {1, 4, 33, 9}, {3, 19, 24, 24},
                                   {2, 40, 17, 19},   {1, 2, 9001},  {2, 300, 3, 11},
                                   {2, 3, 4, 3, 5, 7}};

class Repack : public PointwiseTest {
 protected:
  void copy(const ConstTensorView& source, const Tensor& target) {
    const Context context;
    detail::Call call("repack", context, device());
    call.begin({}, {{"target", target}}, /*in_place=*/false);
    detail::repack(call, source, target);
  }

  // With the axes of `pattern`'s set bits at stride 0, and its values.
  static std::pair<ConstTensorView, Values> broadcast(const Tensor& tensor, int64_t pattern) {
    Dims strides = tensor.strides(), dense = contiguous_strides(tensor.shape());
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if ((pattern >> axis & 1) != 0) strides[axis] = dense[axis] = 0;
    }
    const Values all = tensor.read();
    Values values;
    for (const int64_t index : support::byte_offsets(U8, tensor.shape(), dense))
      values.push_back(all[index]);
    return {{tensor.data(), tensor.dtype(), tensor.shape(), strides, tensor.device()}, values};
  }
};

TEST_P(Repack, CopiesBetweenAnyTwoLayouts) {
  cover({&detail::kernels::repack}, [&](const auto& /*forced*/) {
    for (const DType type : {U8, F16, F32, F64}) {
      for (const Dims& shape : kShapes) {
        for (const Layout from : kLayouts) {
          const Tensor source = random(type, shape, 0, 200, from);
          for (const Layout to : {Layout::Contiguous, Layout::ChannelsLast, one_of(kLayouts)}) {
            const int64_t pattern = between(0, 2) == 0 ? between(0, 63) : 0;
            const auto [view, values] = broadcast(source, pattern);
            const Tensor target = empty(type, shape, to);
            copy(view, target);
            ASSERT_TRUE(same_bits(target.read(), values)) << detail::concat(
                type, " ", shape, " from ", view.strides(), " to ", target.strides());
          }
        }
      }
    }
  });
}

TEST_P(Repack, RowsOfEveryLengthKeepTheirGaps) {
  for (int64_t length = 1; length < 140; ++length) {
    const Tensor source = random(U8, {3, length}, 0, 255, Layout::PaddedRows);
    const Tensor target = empty(U8, {3, length}, Layout::PaddedRows);
    copy(source, target);
    ASSERT_TRUE(holds(target, source.read())) << length;
  }
}

TEST_P(Repack, MapsAndMasksTakeAnyLayouts) {
  for (int i = 0; i < 120 && !HasFailure(); ++i) {
    const DType type = one_of(kFloatTypes);
    const Dims shape = one_of(kShapes);
    const Tensor x = random(type, shape, -1, 1, one_of(kLayouts)),
                 y = empty(type, shape, one_of(kLayouts)),
                 dx = empty(type, shape, one_of(kLayouts));
    const Tensor whole = random(type, shape, -1, 1, one_of(kLayouts));
    const auto [g, gs] = broadcast(whole, i % 2 == 0 ? between(0, 63) : 0);
    SCOPED_TRACE(detail::concat(type, " ", shape, " strides ", x.strides(), y.strides(),
                                g.strides(), dx.strides()));
    Values ys = x.read(), dxs = gs;
    for (size_t k = 0; k < ys.size(); ++k) {
      if (ys[k] <= 0) ys[k] = dxs[k] = 0;
    }

    const Mask mask(i % 3 == 0 ? dx : y);
    relu_with_mask(x, y, mask.view);
    relu_backward_from_mask(g, mask.view, dx);
    EXPECT_TRUE(same_bits(y.read(), ys));
    EXPECT_TRUE(same_bits(dx.read(), dxs));
    relu_backward(g, x, y);
    EXPECT_TRUE(same_bits(y.read(), dxs));
    // The output is then no place to pack another input.
    copy(g, dx);
    relu_backward(dx, x, dx);
    EXPECT_TRUE(same_bits(dx.read(), dxs));
    relu(x, x);
    EXPECT_TRUE(same_bits(x.read(), ys));
  }
}

// Over several tasks, whose last block is whole, or short and even, or odd. A value lasts for
// all of them, for some, or for a few tiles of one.
TEST_P(Repack, RepeatedValuesGiveTheGradientOfTheirCopies) {
  for (const DType type : kFloatTypes) {
    for (const auto& [width, pattern] :
         {std::pair{4096, 7}, {4608, 7}, {4099, 7}, {8200, 6}, {20001, 4}}) {
      const Dims shape{2, 9, width};
      const Tensor x = random(type, shape, -4, 4, one_of(kLayouts)), y = empty(type, shape),
                   dx = empty(type, shape), whole = random(type, shape, 1, 2);
      const ConstTensorView one = broadcast(whole, pattern).first;
      const Tensor copies = empty(type, shape);
      copy(one, copies);
      auto agree = [&](auto gradient) {
        gradient(copies, y);
        gradient(one, dx);
        return same_bits(dx.read(), y.read());
      };
      SCOPED_TRACE(detail::concat(type, " ", shape, " strides ", x.strides()));
      EXPECT_TRUE(agree([&](auto& g, auto& to) { relu_backward(g, x, to); }));
      const Mask mask(y);
      relu_with_mask(x, y, mask.view);
      EXPECT_TRUE(agree([&](auto& g, auto& to) { relu_backward_from_mask(g, mask.view, to); }));
      const RReluOptions options{.training = true};
      rrelu_with_mask(x, y, mask.view, options);
      EXPECT_TRUE(
          agree([&](auto& g, auto& to) { rrelu_backward_from_mask(g, mask.view, to, options); }));
    }
  }
}

TEST_P(Repack, ASumCountsEachElementOnce) {
  for (int i = 0; i < 60 && !HasFailure(); ++i) {
    const Dims shape = one_of(kShapes);
    const Tensor x = random(F32, shape, -3, 3, one_of(kLayouts)),
                 t = random(F32, shape, 0, 1, one_of(kLayouts)),
                 weight = random(F32, {shape[shape.size() - 1]}, 1, 2), loss = empty(F32, {});
    const Values xs = x.read(), ts = t.read(), weights = weight.read();
    const bool is_weighted = i % 2 == 0;
    double sum = 0;
    for (size_t k = 0; k < xs.size(); ++k) {
      sum += (is_weighted ? weights[k % weights.size()] : 1) *
             (std::log1p(std::exp(xs[k])) - ts[k] * xs[k]);
    }
    binary_cross_entropy_with_logits(
        x, t, loss, {Reduction::Sum, is_weighted ? std::optional(weight) : std::nullopt});
    EXPECT_TRUE(holds(loss, {sum}, 1e-6 * sum)) << detail::concat(x.strides(), t.strides());
  }
}

TEST_P(Repack, ShortRowsAndTransposesReachTheDenseForm) {
  if (GetParam() == Target::cuda) GTEST_SKIP() << "a GPU takes them as they are";
  for (const auto& [shape, layout, form] :
       {std::tuple(Dims{2, 3, 50, 50}, Layout::ChannelsLastSlice, "repack:rows"),
        std::tuple(Dims{2, 32, 50, 50}, Layout::Contiguous, "repack:interleaved")}) {
    const Tensor x = random(F32, shape, -1, 1, layout), y = empty(F32, shape, Layout::ChannelsLast);
    const auto forms = forms_launched_by([&] { relu(x, y); });
    EXPECT_TRUE(forms.contains("relu:dense") && forms.contains(form)) << form;
  }
}

HALOKERN_ON_EVERY_BACKEND(Repack);

}  // namespace
}  // namespace halokern::test
