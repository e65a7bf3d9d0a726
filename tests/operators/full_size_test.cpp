// The losses on logits that have their labels' size.
#include "tests/operators/logits_test.h"

namespace halokern::test {
namespace {

class FullSize : public LogitsTest {
 protected:
  Dims draw_shape() {
    const int64_t classes = one_of(std::array{1, 2, 3, 4, 7, 8, 16, 19, 21, 64, 150, 171});
    const int64_t longest = 6000 / classes, unit = one_of(std::array{1, 8, 8});
    const int64_t row = unit * between(1, longest / unit);
    return one_of(std::array{Dims{between(1, 3), classes, row},
                             Dims{between(1, 2), classes, between(1, 3), row},
                             Dims{2, classes, between(1, 3), between(1, 4), unit * between(1, 3)}});
  }

  void check_shape(const std::function<void(const Logits&)>& check, DType type, const Dims& shape,
                   Layout layout, const char* plan) {
    detail::Overrides overrides = *detail::ScopedOverrides::current();
    overrides.plan = plan;
    const detail::ScopedOverrides scope(overrides);
    SCOPED_TRACE(
        detail::concat(type, " ", shape, " ", plan, " in layout ", static_cast<int>(layout)));
    check(draw(type, shape, shape, {}, layout));
  }

  void check_shapes(const std::vector<const detail::Kernel*>& kernels,
                    const std::function<void(const Logits&)>& check) {
    cover(kernels, [&](const auto& /*forced*/) {
      pixel_layout_.reset();
      for (int i = 0; i < 240 && !HasFailure(); ++i) {
        const Layout layout = any_layout();
        gradient_layout_ = between(0, 7) == 0 ? any_layout() : layout;
        check_shape(check, kFloatTypes[i % 4], draw_shape(), layout,
                    one_of(std::array{"", "", "staged", "direct", "strided"}));
      }
      // A GPU's dense forms need long rows. These end within a tile.
      pixel_layout_ = Layout::Contiguous;
      for (int i = 0; i < 42 && !HasFailure(); ++i) {
        const int64_t classes = std::array{2, 3, 4, 7, 16, 21, 150}[i % 7];
        const Layout layout = i % 2 == 0 ? Layout::Contiguous : Layout::ChannelsLast;
        gradient_layout_ = layout;
        const Dims shape = {2, classes, 8, classes > 100 ? between(9, 20) : between(257, 300)};
        check_shape(check, kFloatTypes[i % 3], shape, layout, classes == 7 ? "direct" : "");
      }
    });
  }
};

TEST_P(FullSize, CrossEntropyAndItsGradientMatchTheReference) {
  check_shapes({&kernels::full_size_cross_entropy, &kernels::full_size_cross_entropy_backward},
               [&](const Logits& in) { check_cross_entropy(in, between(0, 3) == 0); });
}

TEST_P(FullSize, OverlapAndItsGradientMatchTheReference) {
  check_shapes({&kernels::full_size_overlap, &kernels::full_size_overlap_backward},
               [&](const Logits& in) { check_overlap(in, /*of_labels=*/true); });
}

// No tile of these fits shared memory, or they take several levels of sums.
TEST_P(FullSize, ManyClassesAndManyPixelsMatchTheReference) {
  for (const Dims& shape : {Dims{2, 1000, 24}, {1, 3001, 16}, {2, 9, 160, 200}}) {
    for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast}) {
      gradient_layout_ = layout;
      const Logits in = draw(one_of(std::array{BF16, F32}), shape, shape, {}, layout);
      check_cross_entropy(in, /*enlarges=*/false);
      check_overlap(in, /*of_labels=*/true);
    }
  }
}

TEST_P(FullSize, IgnoredPixelsAddNothingAndBadLabelsNan) {
  constexpr int64_t kClasses = 8, kPixels = 8;
  Values logits(kClasses * kPixels, -1e9), labels(kPixels, 1);
  logits[0] = NAN, labels[0] = -100, labels[1] = kClasses;
  const Tensor x = of(logits, F32, Dims{1, kClasses, kPixels}), dx = empty(F32, x.shape());
  const Tensor target = of(labels, I64, Dims{1, kPixels}), record = empty(F32, {2});
  const Tensor losses = empty(F32, target.shape()),
               ones = of(Values(kPixels, 1), F32, target.shape());
  for (const char* plan : {"staged", "direct", "strided"}) {
    detail::Overrides overrides = *detail::ScopedOverrides::current();
    overrides.plan = plan;
    const detail::ScopedOverrides scope(overrides);
    cross_entropy(x, target, losses, record, {Reduction::None});
    EXPECT_TRUE(matches(losses, each(losses, [](int64_t p) {
                          return Expected{p == 0 ? 0 : p == 1 ? NAN : std::log(kClasses), 1e-6};
                        })));
    cross_entropy_backward(ones, x, target, record, dx, {Reduction::None});
    EXPECT_TRUE(
        matches(dx, each(dx, [](int64_t i) {
                  const int64_t p = i % kPixels, c = i / kPixels;
                  return Expected{p == 0 ? 0 : p == 1 ? NAN : c == 1 ? -0.875 : 0.125, 1e-6};
                })));
  }
  EXPECT_TRUE(throws(ErrorCode::OutOfRange, "less than 8", [&] {
    cross_entropy(x, target, ones, {}, {.reduction = Reduction::None, .check_range = true});
  }));
  EXPECT_TRUE(holds(ones, Values(kPixels, 1)));
}

TEST_P(FullSize, TheBitsDoNotDependOnTheThreads) {
  const Tensor x = random(F32, {3, 11, 200, 96}, -4, 4), labels = random(U8, {3, 200, 96}, 0, 10);
  const Tensor loss = empty(F32, {}), sums = empty(F32, {3, 11, 3});
  std::set<Values> found;
  for (const int threads : {1, 2, 5}) {
    cross_entropy(x, labels, loss, {}, {}, {.threads = threads});
    interpolate_overlap(x, labels, sums, {}, {.threads = threads});
    found.insert({loss.read(), sums.read()});
  }
  EXPECT_EQ(found.size(), 2);
}

TEST_P(FullSize, ScratchMemoryIsAtMostOneNumberAPixel) {
  for (const int64_t classes : {2, 19, 150, 1000}) {
    const Dims shape = {4, classes, 512, 512};
    for (const Dims& strides : {contiguous_strides(shape), channels_last_strides(shape)}) {
      const TensorView x(nullptr, BF16, shape, strides, device()), loss(nullptr, F32, {}, device());
      const TensorView labels(nullptr, I64, {4, 512, 512}, device());
      const TensorView sums(nullptr, F32, {4, classes, 3}, device());
      DryRun plan;
      cross_entropy(x, labels, loss, {}, {}, {.dry_run = &plan});
      if (GetParam() != Target::baseline) {  // which takes the enlargement's kernels
        interpolate_overlap(x, labels, sums, {}, {.dry_run = &plan});
        interpolate_overlap_backward(sums, x, labels, x, {}, {.dry_run = &plan});
      }
      EXPECT_LE(plan.scratch_bytes, 4 * labels.element_count());
    }
  }
}

TEST_P(FullSize, AnEmptyBatchHasASumOfZeroAndBadShapesAreNamed) {
  const Tensor loss = empty(F32, {});
  cross_entropy(empty(F32, {0, 3, 4}), empty(U8, {0, 4}), loss, {}, {Reduction::Sum});
  EXPECT_TRUE(holds(loss, {0}));
  cross_entropy(empty(F32, {0, 3, 4}), empty(U8, {0, 4}), loss, {});
  EXPECT_TRUE(holds(loss, {NAN}));
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch, "target must have the spatial sizes of input",
                     [&] { cross_entropy(empty(F32, {1, 3, 4}), empty(U8, {1, 5}), loss, {}); }));
}

HALOKERN_ON_EVERY_BACKEND(FullSize);

}  // namespace
}  // namespace halokern::test
