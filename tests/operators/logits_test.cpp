// The operators on enlarged logits, against those logits stored in extended precision.
#include "tests/operators/logits_test.h"

#include "kernels/losses.h"

namespace halokern::test {
namespace {

using EnlargedLogits = LogitsTest;

TEST_P(EnlargedLogits, ArgmaxMatchesTheReference) {
  check_draws({&kernels::logits_argmax}, 1200,
              [&](const Logits& in, int round) { check_argmax(in, kLabelTypes[round % 4]); });
}

TEST_P(EnlargedLogits, CrossEntropyAndItsGradientMatchTheReference) {
  check_draws({&kernels::logits_cross_entropy, &kernels::logits_cross_entropy_backward,
               &kernels::logits_gaps, &kernels::logits_partial_sums, &kernels::logits_bad_labels},
              400, [&](const Logits& in, int /*round*/) { check_cross_entropy(in); });
}

TEST_P(EnlargedLogits, TheBinaryLossAndItsGradientMatchTheReference) {
  check_draws({&kernels::logits_binary_loss, &kernels::logits_binary_loss_sums,
               &kernels::logits_binary_loss_backward},
              500, [&](const Logits& in, int /*round*/) { check_binary_loss(in); });
}

TEST_P(EnlargedLogits, TheBinaryLossOfTheSameSizeIsThePlainOneWhereThatApplies) {
  std::set<DType> plain;
  detail::Overrides overrides = *detail::ScopedOverrides::current();
  overrides.on_launch = [&](const detail::Launch& launch) {
    if (&launch.kernel == &kernels::bce_logits_backward) plain.insert(launch.variant.types[0]);
  };
  const detail::ScopedOverrides scope(overrides);
  for (int i = 0; i < 1000 && !HasFailure(); ++i) {
    const Dims shape = {between(1, 2), between(1, 4), between(1, 3), between(1, 40)};
    check_binary_loss(draw(kFloatTypes[i % 4], shape, shape, {}, any_layout()));
  }
  EXPECT_EQ(plain.size(), kFloatTypes.size());
}

TEST_P(EnlargedLogits, OverlapAndItsGradientMatchTheReference) {
  check_draws({&kernels::logits_softmax, &kernels::logits_softmax_overlap,
               &kernels::logits_softmax_overlap_backward, &kernels::logits_sigmoid_overlap,
               &kernels::logits_sigmoid_overlap_backward},
              600, [&](const Logits& in, int round) { check_overlap(in, round % 2 == 0); });
}

// These take several runs of columns and levels of sums, or have columns that no tile holds.
TEST_P(EnlargedLogits, LongRowsMatchTheReference) {
  for (const auto& [from, to] :
       {std::pair{700, 2801}, {130, 2080}, {2, 2500}, {2, 17000}, {2500, 3}, {2801, 700}}) {
    for (const int rows : {2, 7}) {
      const Logits in(random(F32, {1, 5, 3, from}, -4, 4), {1, 5, rows, to}, {});
      SCOPED_TRACE(testing::Message() << rows << " x " << to);
      check_argmax(in, U8);
      check_cross_entropy(in);
      check_binary_loss(in);
      for (const bool of_labels : {false, true}) check_overlap(in, of_labels);
    }
  }
}

// A CPU resizes these first.
TEST_P(EnlargedLogits, LargeLogitsThatShrinkMatchTheReference) {
  LogitsResize cropped;
  cropped.window = {{8.5, 50}, {20, 77.25}};
  for (const auto& [from, to, resize] :
       {std::tuple{Dims{2, 3, 3000}, Dims{2, 3, 701}, LogitsResize{}},
        {{1, 5, 60, 90}, {1, 5, 7, 11}, {NearestExact}},
        {{1, 5, 60, 90}, {1, 5, 66, 13}, cropped},
        {{2, 2, 9, 20, 30}, {2, 2, 12, 9, 8}, {Linear, true}}}) {
    for (const DType type : {F32, F64}) {
      const Logits in = draw(type, from, to, resize, any_layout());
      SCOPED_TRACE(detail::concat(from, " to ", to));
      check_cross_entropy(in);
      check_binary_loss(in);
      for (const bool of_labels : {false, true}) check_overlap(in, of_labels);
    }
  }
}

TEST_P(EnlargedLogits, ThresholdMatchesTheReference) {
  auto sweep = [&](const auto& /*forced*/) {
    for (int i = 0; i < 400 && !HasFailure(); ++i)
      check_threshold(draw(kFloatTypes[i % 4]), any_layout());
    for (const DType type : kFloatTypes) {
      for (const char* plan : {"whole_factor", "sliding", "expand", "direct"}) {
        detail::Overrides overrides = *detail::ScopedOverrides::current();
        overrides.plan = plan;
        const detail::ScopedOverrides scope(overrides);
        for (const auto& [from, to] : {std::pair{Dims{2, 3, 5, 8}, Dims{2, 3, 10, 16}},
                                       {{2, 3, 5, 8}, {2, 3, 20, 32}},
                                       {{2, 3, 5, 8}, {2, 3, 13, 21}},
                                       {{2, 3, 9}, {2, 3, 21}},
                                       {{1, 2, 5, 4, 8}, {1, 2, 10, 8, 16}},
                                       {{1, 2, 3, 4, 7}, {1, 2, 5, 9, 16}},
                                       {{1, 2, 3, 4, 7}, {1, 2, 5, 9, 15}}})
          check_threshold({random(type, from, -4, 4), to, {}}, Layout::Contiguous);
        check_threshold(
            {random(type, {1, 67, 3, 4}, -4, 4, Layout::ChannelsLast), {1, 67, 7, 6}, {}},
            Layout::ChannelsLast);
      }
    }
  };
  cover({&kernels::resample_expand, &kernels::resample_spread, &kernels::resample_direct,
         &kernels::resample_sliding},
        sweep, detail::epilogues::exceeds);
}

TEST_P(EnlargedLogits, TiesGoToTheLowestClassAndTheFirstNanWins) {
  const Tensor x = of({1, 9, -HUGE_VAL, 2, NAN, -HUGE_VAL, 2, NAN, -HUGE_VAL}, F32, Dims{1, 3, 3});
  const Tensor labels = empty(U8, {1, 48});
  interpolate_argmax(x, labels, {}, {{Nearest}});
  Values expected(32, 1);
  expected.resize(48, 0);
  EXPECT_TRUE(holds(labels, expected));
}

TEST_P(EnlargedLogits, IgnoredLabelsAddNothingAndBadOnesNan) {
  const Tensor x = of({NAN, 0, 0, NAN, 0, 0}, F32, Dims{1, 2, 3}), dx = empty(F32, {1, 2, 3});
  const Tensor record = empty(F32, interpolate_cross_entropy_record_shape({1, 3}));
  const Tensor losses = empty(F32, {1, 3}), ones = of({1, 1, 1}, F32, Dims{1, 3});
  InterpolateCrossEntropyOptions o{.reduction = Reduction::None};
  for (const double bad : {2.0, -1.0, 0x1p32}) {
    const Tensor target = of({-100, bad, 1}, I64, Dims{1, 3});
    interpolate_cross_entropy(x, target, losses, record, o);
    EXPECT_TRUE(matches(losses, {{0, 0}, {NAN, 0}, {std::log(2), 1e-6}}));
    interpolate_cross_entropy_backward(ones, x, target, record, dx, o);
    EXPECT_TRUE(holds(dx, {0, NAN, 0.5, 0, NAN, -0.5}, 1e-6));
    for (const Reduction reduction : {Reduction::Sum, Reduction::Mean}) {
      const Tensor loss = empty(F32, {});
      interpolate_cross_entropy(x, target, loss, record, {.reduction = reduction});
      interpolate_cross_entropy_backward(of({1}, F32, Dims()), x, target, record, dx,
                                         {.reduction = reduction});
      EXPECT_TRUE(std::isnan(loss.read()[0]) && std::isnan(dx.read()[1]));
    }
    EXPECT_TRUE(throws(ErrorCode::OutOfRange, "less than 2", [&] {
      interpolate_cross_entropy(x, target, ones, {},
                                {.reduction = Reduction::None, .check_range = true});
    }));
    EXPECT_TRUE(holds(ones, {1, 1, 1}));

    const Tensor sums = empty(F32, {1, 2, 3});
    interpolate_overlap(x, target, sums);
    EXPECT_TRUE(holds(sums, {NAN, 0, 0, NAN, 0.5, 1}, 1e-6));
    interpolate_overlap_backward(random(F32, {1, 2, 3}, 1, 2), x, target, dx);
    EXPECT_TRUE(dx.read()[0] == 0 && std::isnan(dx.read()[1]));
    EXPECT_TRUE(throws(ErrorCode::OutOfRange, "less than 2",
                       [&] { interpolate_overlap(x, target, sums, {.check_range = true}); }));
  }

  const Tensor none = of({-100, -100, -100}, I16, Dims{1, 3}), mean = empty(F32, {});
  interpolate_cross_entropy(x, none, mean, record);
  EXPECT_TRUE(std::isnan(mean.read()[0]));
  interpolate_cross_entropy_backward(of({1}, F32, Dims()), x, none, record, dx);
  EXPECT_TRUE(holds(dx, Values(6, 0)));
}

// The widest gradient takes the general kernel, which must see the forward's very logits.
TEST_P(EnlargedLogits, ALargeLogitDoesNotSwallowTheLogarithmOfTheSum) {
  for (const int64_t width : {1, 7, 3000}) {
    const Tensor x = of(Values(6, -1e9), F32, Dims{1, 3, 2}), dx = empty(F32, {1, 3, 2});
    const Tensor labels = of(Values(width, 0), U8, Dims{1, width}), loss = empty(F32, {});
    const Tensor record = empty(F32, interpolate_cross_entropy_record_shape(labels.shape()));
    for (const double smoothing : {0.0, 0.3}) {
      const InterpolateCrossEntropyOptions o{.label_smoothing = smoothing};
      interpolate_cross_entropy(x, labels, loss, record, o);
      EXPECT_TRUE(holds(loss, {std::log(3)}, 1e-5));
      interpolate_cross_entropy_backward(of({1}, F32, Dims()), x, labels, record, dx, o);
      const double other = (1 - smoothing) / 6;
      EXPECT_TRUE(holds(dx, {-2 * other, -2 * other, other, other, other, other}, 1e-5)) << width;
    }
    const Tensor sums = empty(F32, {1, 3, 3});
    interpolate_overlap(x, labels, sums);
    EXPECT_NEAR(sums.read()[0] / static_cast<double>(width), 1.0 / 3, 1e-5);
  }
}

TEST_P(EnlargedLogits, AnyByteButZeroIsTrue) {
  const Tensor x = of({2}, F32, Dims{1, 1, 1}), bytes = of({255, 2, 1}, U8, Dims{1, 1, 3});
  const ConstTensorView truth(bytes.data(), Bool, bytes.shape(), device());
  const Tensor loss = empty(F32, {}), sums = empty(F32, {1, 1, 3});
  interpolate_binary_cross_entropy_with_logits(x, truth, loss,
                                               {.weight = truth, .pos_weight = truth});
  EXPECT_TRUE(holds(loss, {0.126928}, 1e-6));
  interpolate_overlap(x, truth, sums, {.ignore_index = 255});
  EXPECT_EQ(sums.read()[2], 3);
}

TEST_P(EnlargedLogits, TheGradientOfASmallWindowHasSmallTables) {
  constexpr int64_t kLength = 40000;
  for (const Dims& plane : {Dims{1, kLength}, Dims{kLength, 1}}) {
    const TensorView x(nullptr, F32, {1, 1, plane[0], plane[1]}, device()),
        loss(nullptr, F32, {}, device());
    DryRun rehearsal;
    interpolate_binary_cross_entropy_with_logits_backward(
        loss, x, x, x, {{.window = {{0, 1}, {0, 1}}}}, {.dry_run = &rehearsal});
    EXPECT_LT(rehearsal.scratch_bytes, 128 * kLength);
  }
}

TEST_P(EnlargedLogits, AnEmptyBatchHasASumOfZeroAndNoMean) {
  const Tensor x = empty(F32, {0, 3, 2}), loss = empty(F32, {});
  for (const auto& [reduction, expected] :
       {std::pair{Reduction::Sum, 0.0}, {Reduction::Mean, NAN}}) {
    interpolate_cross_entropy(x, empty(U8, {0, 4}), loss, {}, {.reduction = reduction});
    EXPECT_TRUE(holds(loss, {expected}));
    loss.write({1});
    interpolate_binary_cross_entropy_with_logits(x, empty(U8, {0, 3, 4}), loss,
                                                 {.reduction = reduction});
    EXPECT_TRUE(holds(loss, {expected}));
  }
}

TEST_P(EnlargedLogits, MemoryDoesNotGrowWithTheClasses) {
  for (const int64_t classes : {2, 1000}) {
    const TensorView x(nullptr, BF16, {4, classes, 128, 128}, device()),
        labels(nullptr, I16, {4, 1024, 1024}, device()), loss(nullptr, F32, {}, device());
    const TensorView record(nullptr, F32, interpolate_cross_entropy_record_shape(labels.shape()),
                            device());
    DryRun tables, forward;
    interpolate_argmax(x, labels, {}, {}, {.dry_run = &tables});
    interpolate_cross_entropy_backward(loss, x, labels, record, x, {}, {.dry_run = &tables});
    interpolate_cross_entropy(x, labels, loss, {}, {}, {.dry_run = &forward});
    const TensorView sums(nullptr, F32, {4, classes, 3}, device()),
        masks(nullptr, Bool, {4, classes, 256, 256}, device());
    interpolate_overlap(x, labels, sums, {}, {.dry_run = &forward});
    interpolate_overlap_backward(sums, x, labels, x, {}, {.dry_run = &forward});
    DryRun binary;
    interpolate_overlap(x, masks, sums, {}, {.dry_run = &binary});
    interpolate_binary_cross_entropy_with_logits(x, masks, loss, {}, {.dry_run = &binary});
    EXPECT_LT(binary.scratch_bytes, 12 * masks.element_count() / classes);
    EXPECT_LT(tables.scratch_bytes, 1 << 18);
    EXPECT_LT(forward.scratch_bytes, 16 * labels.element_count() + (1 << 18));
  }
}

TEST_P(EnlargedLogits, BadArgumentsAreNamed) {
  using enum ErrorCode;
  const Tensor x = empty(F32, {1, 300, 2, 2}), labels = empty(I16, {1, 4, 4}),
               loss = empty(F32, {});
  auto argmax = [&](const Tensor& output, const LogitsResize& resize = {}) {
    return [=] { interpolate_argmax(x, output, {}, {resize}); };
  };
  EXPECT_TRUE(throws(TypeMismatch, "hold at most 256 classes", argmax(empty(U8, {1, 4, 4}))));
  EXPECT_TRUE(throws(TypeMismatch, "uint8, int16, int32 or int64", argmax(empty(F32, {1, 4, 4}))));
  EXPECT_TRUE(throws(ShapeMismatch, "and no C", argmax(empty(I16, {1, 1, 4, 4}))));
  EXPECT_TRUE(throws(InvalidArgument, "mode must be linear", argmax(labels, {Cubic})));
  EXPECT_TRUE(throws(TypeMismatch, "mask must be bool",
                     [&] { interpolate_threshold(x, empty(U8, {1, 300, 4, 4})); }));
  auto cross_entropy = [&](const InterpolateCrossEntropyOptions& o) {
    return [=] { interpolate_cross_entropy(x, labels, loss, {}, o); };
  };
  EXPECT_TRUE(throws(InvalidArgument, "label_smoothing", cross_entropy({.label_smoothing = 2})));
  EXPECT_TRUE(throws(ShapeMismatch, "loss must have the shape [1, 4, 4]",
                     cross_entropy({.reduction = Reduction::None})));
  const Tensor weight = empty(F32, {3});
  EXPECT_TRUE(
      throws(ShapeMismatch, "weight must have the shape [300]", cross_entropy({.weight = weight})));

  const Tensor masks = empty(U8, {1, 300, 4, 4}), integers = empty(I32, masks.shape());
  auto binary = [&](const Tensor& target, const InterpolateBceWithLogitsOptions& o = {}) {
    return [=] { interpolate_binary_cross_entropy_with_logits(x, target, loss, o); };
  };
  EXPECT_TRUE(throws(TypeMismatch, "target must have a float type, bool or", binary(integers)));
  EXPECT_TRUE(throws(ShapeMismatch, "target must have the rank, N and C", binary(labels)));
  EXPECT_TRUE(
      throws(ShapeMismatch, "pos_weight must broadcast", binary(masks, {.pos_weight = weight})));
  EXPECT_TRUE(throws(InvalidArgument, "focal_gamma", binary(masks, {.focal_gamma = -1})));
  EXPECT_TRUE(throws(ShapeMismatch, "sums must have the shape [1, 300, 3]",
                     [&] { interpolate_overlap(x, labels, loss); }));
}

HALOKERN_ON_EVERY_BACKEND(EnlargedLogits);

}  // namespace
}  // namespace halokern::test
