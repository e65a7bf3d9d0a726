// What the tests of the pointwise operators share.
#pragma once

#include "runtime/core/text.h"
#include "tests/support/backend_test.h"

namespace halokern::test {

// Sizes around every vector, segment and block, and shapes that need each rank of kernel loop.
inline std::vector<Dims> pointwise_shapes() {
  std::vector<Dims> shapes = {{},        {0},           {3, 0, 2},     {5, 8},
                              {3, 5, 7}, {2, 3, 4, 24}, {2, 16, 3, 5}, {2, 3, 2, 3, 2, 5},
                              {37, 130}};
  for (const int64_t width : {2, 4, 8, 16, 32, 64, 256, 1024, 2048, 4096}) {
    for (const int64_t size : {width - 1, width, width + 1}) shapes.push_back({size});
  }
  return shapes;
}

// Poisoned memory, viewed as a mask for `like`.
struct Mask {
  explicit Mask(const ConstTensorView& like)
      : bytes(like.device(), DType::U8, {static_cast<int64_t>(mask_bytes(like.shape()))}),
        view(bytes.data(), bytes.element_count(), like) {}

  Tensor bytes;
  MaskView view;
};

class PointwiseTest : public BackendTest {
 protected:
  // An input, an incoming gradient, and the layout of the outputs, which with none are in place.
  struct Operands {
    const Tensor &x, &g;
    std::optional<Layout> layout;
    Values xs = x.read(), gs = g.read();
  };

  Tensor output_for(const Operands& in) const {
    return empty(in.x.dtype(), in.x.shape(), in.layout.value_or(Layout::Contiguous));
  }

  // Calls `run(source, output)`, where in place the output is a copy of the source.
  template <class Run, class Formula>
  void check(const char* name, const Operands& in, const Tensor& source, Run run, Formula formula) {
    const Tensor out = output_for(in);
    if (!in.layout) out.write(source.read());
    run(in.layout ? source : out, out);
    EXPECT_TRUE(matches(out, each(out, formula))) << name;
  }

  // Dense, in place, in one other layout, and in mixed layouts.
  void in_many_layouts(DType type, const Dims& shape,
                       const std::function<void(const Operands&)>& test) {
    constexpr Layout kDense = Layout::Contiguous;
    const Layout other = one_of(kLayouts);
    const std::array<std::tuple<Layout, Layout, std::optional<Layout>>, 4> layouts = {
        {{kDense, kDense, kDense},
         {kDense, kDense, std::nullopt},
         {other, other, other},
         {one_of(kLayouts), one_of(kLayouts), one_of(kLayouts)}}};
    for (const auto& [x, g, out] : layouts) {
      if (HasFailure()) return;
      SCOPED_TRACE(detail::concat(type, " ", shape, " layouts ", static_cast<int>(x), " ",
                                  static_cast<int>(g)));
      test({random(type, shape, -7, 7, x), random(type, shape, -2, 2, g), out});
    }
  }

  // The slopes of `forward(x, y)` in float64, by central differences.
  template <class Forward>
  Values slopes_of(const Values& xs, Forward forward) {
    std::array<Values, 2> sides = {xs, xs};
    for (const int side : {0, 1}) {
      for (double& value : sides[side]) value += side == 0 ? -1e-6 : 1e-6;
      const Tensor x = of(sides[side], DType::F64);
      forward(x, x);
      sides[side] = x.read();
    }
    for (size_t i = 0; i < xs.size(); ++i) sides[1][i] = (sides[1][i] - sides[0][i]) / 2e-6;
    return sides[1];
  }
};

}  // namespace halokern::test
