#include <cmath>

#include "kernels/activations.h"
#include "tests/operators/pointwise_test.h"
#include "tests/reference/activations.h"

namespace halokern::test {
namespace {

namespace kernels = detail::kernels;

class RRelu : public PointwiseTest {
 protected:
  void check_all(const Operands& in) {
    check_with(in, {});
    for (const std::uint64_t first :
         {one_of(std::array<std::uint64_t, 2>{0, 0x3fffffff8}), std::uint64_t{5}}) {
      check_with(in, {.training = true,
                      .seed = 0xfedcba9876543210,
                      .offset = 0x100000007,
                      .first_index = first});
    }
  }

  void check_with(const Operands& in, const RReluOptions& o) {
    SCOPED_TRACE(o.training ? "training" : "evaluation");
    const DType type = in.x.dtype();
    auto factor = [&](int64_t i) {
      if (o.training) return reference::rrelu_noise(type, in.xs[i], i, o);
      return in.xs[i] > 0 ? 1 : reference::in_compute_type(type, (1.0 / 8 + 1.0 / 3) / 2);
    };
    auto value = [&](int64_t i) { return reference::exactly(type, in.xs[i] * factor(i)); };
    auto gradient = [&](int64_t i) { return reference::exactly(type, in.gs[i] * factor(i)); };

    const Tensor noise = output_for(in);
    check("rrelu", in, in.x, [&](auto& x, auto& y) { rrelu(x, y, noise, o); }, value);
    EXPECT_TRUE(matches(
        noise, each(noise, [&](int64_t i) { return reference::exactly(type, factor(i)); })));
    const auto kept = o.training ? std::optional<ConstTensorView>(noise) : std::nullopt;
    check(
        "backward", in, in.g, [&](auto& g, auto& dx) { rrelu_backward(g, in.x, kept, dx, o); },
        gradient);

    const Mask mask(in.x);
    check(
        "with_mask", in, in.x, [&](auto& x, auto& y) { rrelu_with_mask(x, y, mask.view, o); },
        value);
    check(
        "backward_from_mask", in, in.g,
        [&](auto& g, auto& dx) { rrelu_backward_from_mask(g, mask.view, dx, o); }, gradient);
  }
};

TEST_P(RRelu, EveryKernelMatchesTheReference) {
  cover({&kernels::rrelu_training, &kernels::rrelu_evaluation, &kernels::rrelu_backward,
         &kernels::rrelu_with_mask, &kernels::rrelu_backward_from_mask},
        [&](const auto& forced) {
          for (const DType type : kFloatTypes) {
            if (forced && forced->types[0] != type) continue;
            for (const Dims& shape : pointwise_shapes())
              in_many_layouts(type, shape, [&](const Operands& in) { check_all(in); });
            const Tensor pixels = random(type, {2, 5, 7, 9}, -7, 1, Layout::ChannelsLast);
            check_all({pixels, pixels, Layout::ChannelsLast});
          }
        });
}

TEST_P(RRelu, EveryInputOfThe16BitTypesAndEveryExponentOfTheOthers) {
  for (const DType type : kFloatTypes) {
    Values values = sweep_of(type);
    const Tensor x = of(values, type);
    std::ranges::rotate(values, values.begin() + 12345);
    check_all({x, of(values, type), Layout::Contiguous});
  }
}

// Runs that end within a plane, span several images, and hold only a few pixels.
TEST_P(RRelu, ChannelsLastDrawsByTheLogicalIndex) {
  for (const Dims& shape :
       std::vector<Dims>{{2, 3, 61, 67}, {90, 19, 3, 3}, {2, 2047, 2, 5}, {3, 64, 11, 13}}) {
    const DType type = one_of(kFloatTypes);
    check_all({random(type, shape, -7, 1, Layout::ChannelsLast),
               random(type, shape, -2, 2, Layout::ChannelsLast), Layout::ChannelsLast});
  }
}

TEST_P(RRelu, TheGradientAgreesWithFiniteDifferences) {
  const Values xs = {-2.2, -0.7, -0.1, 0.3, 0.9, 1.6};
  const Tensor g = of(Values(6, 1), DType::F64), noise = empty(DType::F64, {6});
  const Values slopes =
      slopes_of(xs, [&](auto& x, auto& y) { rrelu(x, y, noise, {.training = true}); });
  rrelu_backward(g, of(xs, DType::F64), noise, g, {.training = true});
  EXPECT_TRUE(holds(g, slopes, 1e-8));
}

TEST_P(RRelu, RefusesBadArgumentsBeforeWriting) {
  const Tensor x = of(Values(8, -1)), y = of(Values(8, 7)), noise = of(Values(8, 7)),
               small = of({7, 7});
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch,
                     "rrelu: noise must have the shape of input, [8], got [2]",
                     [&] { rrelu(x, y, small, {.training = true}); }));
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "lower", [&] { rrelu(x, y, noise, {0.5, 0.25}); }));
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "finite", [&] { rrelu(x, y, noise, {0, INFINITY}); }));
  EXPECT_TRUE(
      throws(ErrorCode::InvalidArgument, "noise", [&] { rrelu(x, y, {}, {.training = true}); }));
  EXPECT_TRUE(throws(ErrorCode::Overlap, "noise overlaps output",
                     [&] { rrelu(x, y, y, {.training = true}); }));
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "state",
                     [&] { rrelu(x, y, noise, {.training = true, .state = small}); }));
  EXPECT_TRUE(holds(y, Values(8, 7)));
  EXPECT_TRUE(holds(noise, Values(8, 7)));
  EXPECT_TRUE(holds(small, {7, 7}));
}

TEST_P(RRelu, ReadsItsStateFromATensor) {
  const Tensor x = of(Values(101, -1)), y = empty(DType::F32, {101}),
               noise = empty(DType::F32, {101});
  rrelu(x, y, noise, {.training = true, .seed = 1LL << 40, .offset = 9});
  const Values expected = noise.read();
  const Tensor state = of({0x1p40, 9}, DType::I64);
  rrelu(x, y, noise, {.training = true, .seed = 1, .state = state});
  EXPECT_TRUE(holds(noise, expected));

  const Mask mask(x);
  rrelu_with_mask(x, y, mask.view, {.training = true, .state = state});
  rrelu_backward_from_mask(of(Values(101, 1)), mask.view, y, {.training = true, .state = state});
  EXPECT_TRUE(holds(y, expected));
  EXPECT_TRUE(holds(state, {0x1p40, 9}));
}

TEST(Philox, TheReferenceGivesThePublishedWords) {
  EXPECT_EQ(reference::philox({}, 0),
            (std::array<std::uint32_t, 4>{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}));
}

HALOKERN_ON_EVERY_BACKEND(RRelu);

}  // namespace
}  // namespace halokern::test
