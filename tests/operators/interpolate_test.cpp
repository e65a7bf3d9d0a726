#include "tests/operators/interpolate_test.h"

namespace halokern::test {
namespace {

class Interpolate : public InterpolateTest {
 protected:
  Case draw(DType type) {
    static constexpr std::array<int64_t, 20> kLengths = {1,  1,  2,  3,  4,  5,  7,  8,  12,  13,
                                                         16, 17, 24, 31, 32, 37, 64, 67, 136, 257};
    const auto axes = static_cast<int>(between(1, 3));
    const Dims planes = {between(1, 2), one_of(std::array{1, 1, 2, 3, 4, 5, 8, 16, 21, 40})};
    Case c{type, planes, planes, one_of(kModes), one_of(kLayouts)};
    if (between(0, 1) == 0)
      c.input_layout = between(0, 1) == 0 ? Layout::Contiguous : Layout::ChannelsLast;
    c.output_layout = between(0, 5) == 0 ? one_of(kLayouts) : c.input_layout;
    const bool by_factor = between(0, 2) == 0;
    for (int axis = 0; axis < axes; ++axis) {
      c.input.push_back(one_of(kLengths));
      const double factor =
          std::max(one_of(std::array{0.3, 0.5, 0.77, 1.0, 1.02, 1.5, 2.0, 2.05, 3.3}),
                   1.01 / static_cast<double>(c.input[axis + 2]));
      by_factor ? c.options.scale_factor.push_back(factor) : c.output.push_back(one_of(kLengths));
    }
    c.options.recompute_scale_factor = between(0, 3) == 0;
    if (by_factor) c.output = interpolate_shape(c.input, {}, c.options);
    return std::max(support::element_count(c.input), support::element_count(c.output)) > 40000
               ? draw(type)
               : c;
  }

  Tensor resized(const Tensor& x, const Dims& size, const InterpolateOptions& options) {
    Tensor y = empty(x.dtype(), interpolate_shape(x.shape(), size, options));
    interpolate(x, y, options);
    return y;
  }
  Tensor gradient_of_ones(DType type, const Dims& input, const Dims& output,
                          const InterpolateOptions& options) {
    Tensor dx = empty(type, input);
    interpolate_backward(of(Values(support::element_count(output), 1), type, output), dx, options);
    return dx;
  }
};

TEST_P(Interpolate, RandomCallsMatchTheReferenceAndTheirTransposes) {
  for (int i = 0; i < 1200; ++i)
    ASSERT_NO_FATAL_FAILURE(check(draw(one_of(std::array{F16, BF16, F32, F32, F64, U8}))));
}

TEST_P(Interpolate, NearestIsRightForEveryPairOfLengths) {
  for (const InterpolationMode mode : {Nearest, NearestExact}) {
    for (int64_t from = 1; from <= 64; ++from) {
      for (int64_t to = 1; to <= 64; ++to) {
        // Each length is a width once and a height once.
        ASSERT_NO_FATAL_FAILURE(check({F32, {1, 1, to, from}, {1, 1, from, to}, {mode}}));
      }
    }
  }
}

TEST_P(Interpolate, ImagesOfManyTiles) {
  for (const InterpolateOptions& options :
       {kModes[0], kModes[2], kModes[4], kModes[5], kModes[9], kModes[11]}) {
    const DType type = one_of(kFloatTypes);
    check({type, {1, 2, 70, 1100}, {1, 2, 47, 2504}, options});
    check({type, {1, 3, 90, 701}, {1, 3, 190, 333}, options, Layout::ChannelsLast});
    check({type, {1, 5, 20000}, {1, 5, 7001}, options});
    check({type, {37, 11, 7, 7}, {37, 11, 14, 16}, options});
  }
}

TEST_P(Interpolate, ATileMayStartWithinAPixelOrAVolume) {
  for (const char* plan : {"expand", "shrink"}) {
    SCOPED_TRACE(plan);
    for (const DType type : {F16, BF16, F32}) {
      for (const int64_t channels : {9, 19, 150}) {
        const InterpolateOptions options = one_of(std::array{kModes[2], kModes[3], kModes[7]});
        auto check_pixels = [&](const Dims& input, const Dims& output) {
          check_by(plan, {type, input, output, options, Layout::ChannelsLast});
        };
        check_pixels({5, channels, 211}, {5, channels, 130});
        check_pixels({1, channels, 6, 83}, {1, channels, 9, 201});
        check_pixels({2, channels, 3, 2, 5}, {2, channels, 4, 5, 3});
      }
      check_by(plan, {type, {3, 23, 5, 6, 7}, {3, 23, 11, 9, 17}, {Linear}});
      check_by(plan, {type, {3, 7, 700}, {3, 7, 2311}, {Linear}});
    }
    check_by(plan, {F32, {3, 7, 700}, {3, 7, 2311}, {Nearest}});
  }
}

TEST_P(Interpolate, BytesAlongTheVerticalAlone) {
  for (const InterpolateOptions& options : kModes) {
    for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast, Layout::PaddedRows}) {
      check({U8, {2, 3, 300, 701}, {2, 3, 131, 701}, options, layout, layout});
      check({U8, {1, 4, 3, 65}, {1, 4, 50, 65}, options, layout, layout});
    }
  }
  // Ties go to the even level, as they do in every other plan.
  Values rows;
  for (const double level : {1, 2, 2, 3}) rows.insert(rows.end(), 100, level);
  const Tensor x = empty(U8, {1, 1, 4, 100}), y = empty(U8, {1, 1, 2, 100});
  x.write(rows);
  interpolate(x, y, {Bilinear});
  EXPECT_TRUE(holds(y, Values(200, 2)));
}

TEST_P(Interpolate, ExtremeRatios) {
  for (const InterpolateOptions& options :
       {kModes[0], kModes[2], kModes[3], kModes[7], kModes[11]}) {
    for (const DType type : {F32, F64}) {
      check({type, {1, 1, 100003}, {1, 1, 2}, options});
      check({type, {1, 1, 1}, {1, 1, 70001}, options});
      check({type, {1, 1, 3000, 2}, {1, 1, 2, 3000}, options});
      check({type, {1, 1, 300, 1, 2}, {1, 1, 1, 40, 50}, options});
    }
  }
}

TEST_P(Interpolate, LongSumsOfEqualTermsKeepTheirAccuracy) {
  for (const int64_t length : {35, 71, 997, 30011}) {
    const Tensor y = resized(of(Values(length, 0.7F), F32, Dims{1, 1, length}), {1}, {Area});
    EXPECT_TRUE(holds(y, {0.7F}, 16 * 0x1p-23 * 0.7)) << length;
  }
}

TEST_P(Interpolate, ANanReachesOnlyTheTargetsThatReadIt) {
  for (const InterpolateOptions& options : kModes) {
    for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast, Layout::EveryOther}) {
      for (const bool backward : {false, true}) {
        const Dims input = {1, 64, 11, 14}, output = {1, 64, 24, 8};
        Values values(support::element_count(backward ? output : input), 1);
        values[75] = NAN;
        values[1000] = INFINITY;
        const Tensor from(device(), F32, backward ? output : input, values, layout);
        const Tensor to = empty(F32, backward ? input : output, layout);
        const std::vector<Expected> expected =
            reference::interpolate(F32, values, input, output, options, backward);
        for (const char* plan : {"", "expand", "shrink"}) {
          in_each_form_of(plan, [&] {
            backward ? interpolate_backward(from, to, options) : interpolate(from, to, options);
            const Values actual = to.read();
            for (size_t i = 0; i < actual.size(); ++i)
              ASSERT_TRUE(std::isfinite(actual[i]) || !std::isfinite(expected[i].value))
                  << plan << i;
          });
        }
      }
    }
  }
}

TEST_P(Interpolate, APlaneKeepsItsSpecialValuesInEveryPlan) {
  const Dims input = {1, 2, 11, 37};
  Values values(support::element_count(input), -0.0);
  values[75] = NAN;
  values[500] = INFINITY;
  const Tensor x = of(values, F32, input);
  for (const InterpolateOptions& options : {InterpolateOptions{Nearest}, {Linear}}) {
    for (const Dims& size : {Dims{24, 51}, {7, 22}}) {
      Values expected;
      for (const Expected& one :
           reference::interpolate(F32, values, input, {1, 2, size[0], size[1]}, options, false))
        expected.push_back(one.value);
      for (const char* plan : {"copy", "expand", "shrink"}) {
        in_each_form_of(plan, [&] {
          const Values actual = resized(x, size, options).read();
          for (size_t i = 0; i < actual.size(); ++i) {
            ASSERT_TRUE(actual[i] == 0 || !std::isfinite(expected[i])) << plan << i;
            // A copy keeps the sign of 0, which a sum does not.
            ASSERT_TRUE(options.mode != Nearest || actual[i] != 0 || std::signbit(actual[i]))
                << plan << i;
          }
        });
      }
    }
  }
}

TEST_P(Interpolate, TheBitsAreTheSameOnEveryRunAndWithAnyThreads) {
  const Tensor g = random(F32, {4, 8, 137, 137}, -1, 1), dx = empty(F32, {4, 8, 5, 5}),
               y = empty(F32, {4, 8, 90, 201});
  Values first_dx, first_y;
  for (int run = 0; run < 10; ++run) {
    interpolate_backward(g, dx, {Bilinear}, {.threads = run});
    interpolate(g, y, {Bicubic, false, true}, {.threads = run});
    if (run == 0) std::tie(first_dx, first_y) = std::pair(dx.read(), y.read());
    ASSERT_TRUE(same_bits(dx.read(), first_dx));
    ASSERT_TRUE(same_bits(y.read(), first_y));
  }
}

// In a tiny call, any form may be the fastest.
TEST_P(Interpolate, CommonLayoutsKeepTheFastPath) {
  for (const InterpolationMode mode : {Nearest, Bilinear}) {
    auto forms = [&](int64_t channels, Layout from, Layout to, std::string_view plan = {}) {
      auto resize = [&] {
        interpolate(empty(F32, {2, channels, 128, 128}, from),
                    empty(F32, {2, channels, 256, 256}, to), {mode});
      };
      return forms_launched_by(resize, plan);
    };
    EXPECT_EQ(forms(8, Layout::Contiguous, Layout::ChannelSlice),
              forms(8, Layout::Contiguous, Layout::Contiguous));
    // A CPU may also stage contiguous rows of pixels, which a slice lacks.
    const std::string_view plan = GetParam() == Target::cuda ? ""
                                  : mode == Nearest          ? "copy"
                                                             : "direct";
    EXPECT_EQ(forms(64, Layout::ChannelsLast, Layout::ChannelsLastSlice, plan),
              forms(64, Layout::ChannelsLast, Layout::ChannelsLast, plan));
    for (const std::string& form : forms(64, Layout::ChannelsLast, Layout::ChannelsLastSlice)) {
      const bool is_scalar = form.ends_with("strided") && !form.starts_with("resample_gather");
      EXPECT_FALSE(is_scalar || form.starts_with("repack")) << form;
    }
    for (const int64_t channels : {1, 3, 4}) {
      for (const std::string& form : forms(channels, Layout::ChannelsLast, Layout::ChannelsLast)) {
        EXPECT_FALSE(form.ends_with("strided")) << channels;
      }
    }
  }
}

TEST_P(Interpolate, ScratchMemoryDoesNotGrowWithTheBatch) {
  for (const InterpolateOptions& options : kModes) {
    DryRun plan;
    const TensorView small(nullptr, F16, {64, 64, 40, 50, 60}, device()),
        large(nullptr, F16, {64, 64, 100, 90, 170}, device());
    interpolate(small, large, options, {.dry_run = &plan});
    interpolate_backward(large, small, options, {.dry_run = &plan});
    EXPECT_LT(plan.scratch_bytes, 17 << 20);
  }
}

TEST_P(Interpolate, NearestEdgeCases) {
  EXPECT_TRUE(holds(resized(of({0, 1, 2, 3}, F32, Dims{1, 1, 4}), {6}, {NearestExact}),
                    {0, 1, 1, 2, 3, 3}));
  Values ramp(26);
  std::iota(ramp.begin(), ramp.end(), 0);
  EXPECT_EQ(resized(of(ramp, F32, Dims{1, 1, 26}), {22}, {Nearest}).read()[11], 12);
  Values read(28);
  read[0] = read[7] = read[14] = read[21] = 1;
  EXPECT_TRUE(holds(gradient_of_ones(F32, {1, 1, 28}, {1, 1, 4}, {Nearest}), read));
}

TEST_P(Interpolate, WeightedEdgeCases) {
  EXPECT_TRUE(
      holds(resized(of({2, 6}, F32, Dims{1, 1, 2, 1}), {3, 1}, {Bilinear, true}), {2, 4, 6}));
  const Tensor step = of({0, 0, 1, 1}, F32, Dims{1, 1, 1, 4});
  const Values sharp = resized(step, {1, 8}, {Bicubic}).read(),
               smooth = resized(step, {1, 8}, {Bicubic, false, true}).read();
  EXPECT_NEAR(sharp[2], -0.105469, 1e-6);
  EXPECT_NEAR(sharp[3], 0.226562, 1e-6);
  EXPECT_NEAR(smooth[2], -0.068702, 1e-6);
  EXPECT_NEAR(smooth[3], 0.203125, 1e-6);
  EXPECT_TRUE(holds(gradient_of_ones(F16, {1, 1, 1, 1}, {1, 1, 64, 64}, {Bicubic, true}), {4096}));

  const InterpolateOptions antialiased{Bilinear, false, true};
  EXPECT_TRUE(holds(resized(of(Values(1 << 20, 1), F32, Dims{1, 1, 1024, 1024}), {8}, antialiased),
                    Values(64, 1), 1e-6));
  EXPECT_TRUE(holds(resized(of({0, 1, 2, 3}, F32, Dims{1, 1, 1, 4}), {1, 2}, antialiased),
                    {5.0 / 7, 16.0 / 7}, 1e-6));
  EXPECT_TRUE(holds(resized(of({0, 1, 2, 3}, F32, Dims{1, 1, 4, 1}), {2, 1}, antialiased),
                    {5.0 / 7, 16.0 / 7}, 1e-6));
}

TEST_P(Interpolate, LikeTakesOnlyTheSpatialSizes) {
  const Tensor x = random(F32, {2, 3, 11}, -1, 1);
  const ConstTensorView like(nullptr, I64, {9, 1, 15}, Device::cuda(5));
  const Tensor y = empty(F32, interpolate_like_shape(x.shape(), like.shape())),
               dx = empty(F32, x.shape());
  EXPECT_EQ(y.shape(), (Dims{2, 3, 15}));
  interpolate_like(x, like, y, {Linear});
  EXPECT_TRUE(same_bits(y.read(), resized(x, {15}, {Linear}).read()));
  interpolate_like_backward(y, like, dx, {Linear});
  EXPECT_TRUE(
      matches(dx, reference::interpolate(F32, y.read(), x.shape(), y.shape(), {Linear}, true)));
  EXPECT_TRUE(
      throws(ErrorCode::ShapeMismatch, "sizes of like", [&] { interpolate_like(x, like, dx); }));
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch, "rank",
                     [&] { interpolate_like_shape({1, 1, 2, 2}, like.shape()); }));
}

TEST_P(Interpolate, AnEmptyBatchLaunchesNothing) {
  EXPECT_TRUE(forms_launched_by([&] {
                interpolate(empty(F32, {0, 3, 4}), empty(F32, {0, 3, 8}), {Linear});
                interpolate_backward(empty(F32, {2, 0, 8}), empty(F32, {2, 0, 4}), {Linear});
              }).empty());
}

TEST(InterpolateArguments, BadOnesAreNamed) {
  const Dims shape = {1, 1, 4, 4};
  auto refuses = [&](ErrorCode code, const char* words, const Dims& size,
                     const InterpolateOptions& options) {
    return throws(code, words, [&] { interpolate_shape(shape, size, options); });
  };
  for (const double factor : {-1.0, 0.0, double{NAN}, double{INFINITY}}) {
    EXPECT_TRUE(
        refuses(ErrorCode::InvalidArgument, "finite and positive", {}, {.scale_factor = {factor}}));
  }
  EXPECT_TRUE(
      refuses(ErrorCode::LimitExceeded, "scale_factor 1e+12", {}, {.scale_factor = {1e12}}));
  EXPECT_TRUE(refuses(ErrorCode::ShapeMismatch, "at least 1", {}, {.scale_factor = {0.1}}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "exactly one", {}, {}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "exactly one", {8}, {.scale_factor = {2}}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "2 spatial axes, got 3", {8, 8, 8}, {}));
  EXPECT_TRUE(refuses(ErrorCode::LimitExceeded, "one channel", {1 << 20, 1 << 20}, {}));
  EXPECT_TRUE(refuses(ErrorCode::ShapeMismatch, "trilinear needs 3", {8}, {Trilinear}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "nearest does not take align_corners", {8},
                      {Nearest, true}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "area does not take antialias", {8},
                      {Area, false, true}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "lanczos needs antialias", {8}, {Lanczos}));
  EXPECT_TRUE(refuses(ErrorCode::InvalidArgument, "lanczos does not take align_corners", {8},
                      {Lanczos, true, true}));

  const Tensor x(Device::cpu(), I32, shape), y(Device::cpu(), I32, {1, 1, 8, 8});
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "got int32", [&] { interpolate(x, y, {Bilinear}); }));
  EXPECT_TRUE(throws(ErrorCode::TypeMismatch, "got int32", [&] { interpolate_backward(y, x); }));
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch, "scale_factor gives",
                     [&] { interpolate(x, y, {.scale_factor = {3}}); }));
  EXPECT_TRUE(throws(ErrorCode::Overlap, "output overlaps input", [&] { interpolate(x, x); }));
}

HALOKERN_ON_EVERY_BACKEND(Interpolate);

}  // namespace
}  // namespace halokern::test
