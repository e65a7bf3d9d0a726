// Windows, modes by axis and ONNX's Resize, under every plan that applies.
#include "glue/onnx_resize.h"
#include "tests/operators/interpolate_test.h"

namespace halokern::test {
namespace {

class Conventions : public InterpolateTest {
 protected:
  // Whole numbers, halves and thirds put positions on the edges between pixels.
  double place_within(int64_t low, int64_t high) {
    const int64_t parts = one_of(std::array{1, 2, 3, 1000});
    return static_cast<double>(between(low * parts, high * parts)) / static_cast<double>(parts);
  }

  void draw_window(Case& c) {
    if (c.options.mode == Area) c.options.mode = Linear;
    c.options.align_corners = false;
    for (int d = 2; d < c.input.size(); ++d) {
      if (between(0, 3) == 0) c.input[d] *= 5;
      const double a = place_within(0, c.input[d]), b = place_within(0, c.input[d]);
      const bool is_whole = a == b || between(0, 4) == 0;
      c.options.window.push_back(is_whole ? Interval{0, static_cast<double>(c.input[d])}
                                          : Interval{std::min(a, b), std::max(a, b)});
    }
  }

  void draw_modes(Case& c) {
    InterpolateOptions& o = c.options;
    const InterpolationMode weighted = o.antialias && !o.align_corners ? Lanczos : Cubic;
    for (int d = 2; d < c.input.size(); ++d)
      o.modes.push_back(one_of(
          std::array{Nearest, NearestExact, o.window.empty() ? Area : Linear, Linear, weighted}));
    o.modes[between(0, c.input.size() - 3)] = o.mode;  // which takes the flags
  }

  Case draw_onnx() {
    Case c = draw();
    OnnxResizeOptions o{
        .mode = std::string(one_of(detail::choices::kMode)),
        .coordinate_transformation_mode =
            std::string(one_of(detail::choices::kCoordinateTransformationMode)),
        .nearest_mode = std::string(one_of(detail::choices::kNearestMode)),
        .keep_aspect_ratio_policy = std::string(one_of(detail::choices::kKeepAspectRatioPolicy)),
        .exclude_outside = between(0, 2) == 0,
        .cubic_coeff_a = one_of(std::array{-0.75F, -0.5F}),
        .extrapolation_value = one_of(std::array{0.0F, 100.5F})};
    o.antialias = o.mode != "nearest" && between(0, 1) == 0;
    if (o.mode == "nearest" && between(0, 3) == 0) c.type = one_of(std::array{I8, I16, I32, I64});
    std::vector<int> axes(c.input.size() - 2);
    std::iota(axes.begin(), axes.end(), 2);
    if (between(0, 2) == 0) {  // any axes of any rank
      c.input = c.output = {};
      for (int64_t rank = between(1, 6); rank > 0; --rank) {
        c.input.push_back(between(1, 6));
        c.output.push_back(between(0, 9));
      }
      axes.resize(c.input.size());
      std::iota(axes.begin(), axes.end(), -c.input.size());
      std::ranges::shuffle(axes, generator());
      axes.resize(between(1, std::min(3, c.input.size())));
    }
    o.axes = axes;
    const bool has_sizes = between(0, 1) == 0;
    for (const int axis : axes) {
      const int d = (axis + c.input.size()) % c.input.size();
      const float ratio = (static_cast<float>(c.output[d]) + one_of(std::array{0.0F, 0.4F})) /
                          static_cast<float>(c.input[d]);
      has_sizes ? o.sizes.push_back(c.output[d]) : o.scales.push_back(std::max(ratio, 0.01F));
    }
    for (size_t i = 0; i < 2 * axes.size(); ++i)
      o.roi.push_back(place_within(-1, 4) / 5 + (i < axes.size() ? 0 : 0.4));
    c.output = onnx_resize_shape(c.input, o);
    c.onnx = o;
    return support::element_count(c.output) <= 100'000 ? c : draw_onnx();
  }

  // No convention may be left to the scalar kernel.
  void expect_fast(const Plans& plans) {
    for (const char* plan : {"copy", "expand", "shrink"}) EXPECT_TRUE(plans.contains(plan)) << plan;
    for (const char* plan : {"sliding", "fold"})
      EXPECT_EQ(plans.contains(plan), GetParam() == Target::cuda) << plan;
  }
};

TEST_P(Conventions, WindowsMatchTheReference) {
  Plans plans;
  for (int i = 0; i < 200 && !HasFailure(); ++i) {
    Case c = draw();
    draw_window(c);
    if (between(0, 2) == 0) draw_modes(c);
    plans.merge(check_every_plan(c));
  }
  expect_fast(plans);
}

TEST_P(Conventions, ModesByAxisMatchTheReference) {
  Plans plans;
  for (int i = 0; i < 150 && !HasFailure(); ++i) {
    Case c = draw();
    draw_modes(c);
    plans.merge(check_every_plan(c));
  }
  expect_fast(plans);
}

TEST_P(Conventions, OnnxResizeMatchesTheReference) {
  Plans plans;
  for (int i = 0; i < 500 && !HasFailure(); ++i) plans.merge(check_every_plan(draw_onnx()));
  expect_fast(plans);
}

// A size that is rounded up puts the last output a whole pixel past the last input.
TEST_P(Conventions, AnEdgeHasTheGradientOfEveryOutputBeyondIt) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (int64_t length = 3; length <= 21; length += 2) {
      for (const int64_t size : {2, 6, 10}) {
        Case c{F32, {1, 2, 4, length}, {}};
        c.onnx = {.sizes = {size, 100},
                  .axes = {2, 3},
                  .mode = mode,
                  .coordinate_transformation_mode = "tf_half_pixel_for_nn",
                  .keep_aspect_ratio_policy = "not_larger"};
        c.output = onnx_resize_shape(c.input, *c.onnx);
        check_every_plan(c);
      }
    }
  }
}

TEST_P(Conventions, WholeFactorsKeepTheirKernelsOnlyWhereOneHasTheMap) {
  if (GetParam() == Target::baseline) GTEST_SKIP() << "it has no such kernels";
  auto takes_them = [&](const char* mode, const char* coordinates, const char* nearest_mode) {
    Case c{F32, {1, 2, 16, 32}, {1, 2, 32, 64}};
    c.onnx = {.scales = {1, 1, 2, 2},
              .mode = mode,
              .coordinate_transformation_mode = coordinates,
              .nearest_mode = nearest_mode};
    return plans_of(c, &Verdict::applies, on_this_backend()).contains("whole_factor");
  };
  EXPECT_TRUE(takes_them("nearest", "asymmetric", "floor"));
  EXPECT_TRUE(takes_them("nearest", "half_pixel", "round_prefer_floor"));
  EXPECT_TRUE(takes_them("linear", "pytorch_half_pixel", "floor"));
  EXPECT_FALSE(takes_them("nearest", "asymmetric", "ceil"));
  EXPECT_FALSE(takes_them("nearest", "half_pixel", "floor"));
  EXPECT_TRUE(takes_them("linear", "asymmetric", "floor"));
  EXPECT_FALSE(takes_them("cubic", "asymmetric", "floor"));
  EXPECT_FALSE(takes_them("linear", "align_corners", "floor"));
}

TEST_P(Conventions, AWindowOfTheSameLengthIsStillResampled) {
  const Tensor x = of({0, 2, 4, 8}, F32, Dims{1, 1, 4}), y = empty(F32, {1, 1, 4});
  interpolate(x, y, {.mode = Linear, .window = {{1, 3}}});
  EXPECT_TRUE(holds(y, {1.5, 2.5, 3.5, 5}));
}

TEST_P(Conventions, AnOutputOnAnInputOrWithNoSourceReadsNoOther) {
  Values values(512, NAN);
  values[0] = 3;
  const Tensor x = of(values, F32, Dims{1, 1, 16, 32}), y = empty(F32, {1, 1, 32, 64});
  OnnxResizeOptions options{.roi = {-0.1, 0, 1, 1},
                            .scales = {2, 2},
                            .axes = {2, 3},
                            .mode = "linear",
                            .coordinate_transformation_mode = "asymmetric"};
  onnx_resize(x, y, options);
  EXPECT_EQ(y.read()[0], 3);
  options.coordinate_transformation_mode = "tf_crop_and_resize";
  onnx_resize(x, y, options);
  EXPECT_EQ(y.read()[9], 0);
}

TEST_P(Conventions, ARoiOfNoWidthRepeatsOnePosition) {
  for (const double end : {0.0, -0.0}) {
    Case c{F32, {2, 4}, {2, 3}};
    c.onnx = {.roi = {0, end},
              .sizes = {3},
              .axes = {1},
              .mode = "linear",
              .coordinate_transformation_mode = "tf_crop_and_resize"};
    check_every_plan(c);
  }
}

TEST_P(Conventions, TheScratchOfASmallWindowFollowsTheWindow) {
  const TensorView large(nullptr, F32, {1, 1, 40000, 40000}, device()),
      small(nullptr, F32, {1, 1, 512, 512}, device());
  const InterpolateOptions options{.mode = Linear, .window = {{900, 902}, {30000.5, 30003}}};
  DryRun rehearsal;
  interpolate(large, small, options, {.dry_run = &rehearsal});
  interpolate_backward(small, large, options, {.dry_run = &rehearsal});
  EXPECT_LT(rehearsal.scratch_bytes, 1 << 20);
}

TEST_P(Conventions, TheExtrapolationValueIsRoundedAsAResultIs) {
  for (const DType type : {F16, BF16, F32, F64, U8, I8, I16, I32, I64}) {
    for (const float value :
         {-0.0F, 2.5F, -3.3F, 1e-6F, 1e-30F, 65519.0F, -1e9F, 1e30F, -INFINITY}) {
      if (type == I64 && std::abs(value) > 1e18) continue;  // no double holds its limits
      const Tensor x = of({1, 1}, type), y = empty(type, {2});
      onnx_resize(x, y,
                  {.roi = {2, 3},
                   .sizes = {2},
                   .coordinate_transformation_mode = "tf_crop_and_resize",
                   .extrapolation_value = value});
      EXPECT_TRUE(same_bits(y.read(), Values(2, reference::rounded(type, value))))
          << name_of(type) << " " << value;
    }
  }
}

TEST_P(Conventions, BadOptionsAreNamedBeforeAnythingIsWritten) {
  const Tensor x = random(F32, {1, 2, 4, 6}, 0, 1), y = random(F32, {1, 2, 8, 12}, 0, 1);
  const Values before = y.read();
  constexpr ErrorCode kInvalid = ErrorCode::InvalidArgument;
  const std::vector<Interval> whole = {{0, 4}, {0, 6}};
  const std::vector<std::pair<InterpolateOptions, const char*>> resizes = {
      {{.window = {{0, 4}}}, "window must have one value for each of the 2"},
      {{.window = {{0, 4}, {2, 6.5}}}, "stop <= 6 on spatial axis 1"},
      {{.window = {{2, 2}, {0, 6}}}, "0 <= start < stop"},
      {{.window = {{NAN, 2}, {0, 6}}}, "0 <= start < stop"},
      {{.scale_factor = {2}, .window = whole}, "takes no scale_factor"},
      {{.mode = Linear, .align_corners = true, .window = whole}, "does not take align_corners"},
      {{.modes = {Linear, Area}, .window = whole}, "does not take mode area"},
      {{.modes = {Linear}}, "modes must have one value for each of the 2"},
      {{.modes = {Linear, Lanczos}}, "lanczos needs antialias"},
      {{.antialias = true, .modes = {Nearest, Area}}, "does not take antialias"}};
  for (const auto& each : resizes)
    EXPECT_TRUE(throws(kInvalid, each.second, [&] { interpolate(x, y, each.first); }));

  const std::vector<float> twice = {1, 1, 2, 2};
  const std::string crop = "tf_crop_and_resize";
  const std::vector<std::pair<OnnxResizeOptions, const char*>> nodes = {
      {{}, "exactly one of scales and sizes"},
      {{.scales = twice, .sizes = {1, 2, 8, 12}}, "exactly one of scales and sizes"},
      {{.scales = {2, 2}}, "scales must have one value for each of the 4"},
      {{.scales = {1, 1, 2, NAN}}, "scales must be finite and positive"},
      {{.sizes = {1, 2, -8, 12}}, "sizes must not be negative"},
      {{.scales = {2, 2}, .axes = {2, 4}}, "axes must lie in [-4, 3]"},
      {{.scales = {2, 2}, .axes = {3, -1}}, "axes must name each axis once"},
      {{.scales = twice, .mode = "bilinear"}, "mode must be one of nearest, linear, cubic"},
      {{.scales = twice, .coordinate_transformation_mode = ""},
       "coordinate_transformation_mode must be one of half_pixel, "},
      {{.scales = twice, .nearest_mode = "round"},
       "nearest_mode must be one of round_prefer_floor"},
      {{.scales = twice, .keep_aspect_ratio_policy = "fit"},
       "keep_aspect_ratio_policy must be one of stretch"},
      {{.scales = twice, .antialias = true}, "antialias takes the modes linear and cubic"},
      {{.scales = twice, .cubic_coeff_a = NAN}, "cubic_coeff_a must be finite"},
      {{.scales = twice, .coordinate_transformation_mode = crop},
       "roi must have a start and an end"},
      {{.roi = {0, NAN}, .scales = {2}, .axes = {3}, .coordinate_transformation_mode = crop},
       "roi must lie between"}};
  for (const auto& each : nodes)
    EXPECT_TRUE(throws(kInvalid, each.second, [&] { onnx_resize(x, y, each.first); }));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "at most 3 axes",
                     [&] { onnx_resize(x, y, {.scales = {2, 2, 2, 2}}); }));
  EXPECT_TRUE(throws(ErrorCode::LimitExceeded, "the limit is",
                     [&] { onnx_resize(x, y, {.scales = {1, 1, 1, 1e30F}}); }));
  EXPECT_TRUE(throws(ErrorCode::ShapeMismatch, "[1, 2, 8, 6]",
                     [&] { onnx_resize(x, y, {.scales = {1, 1, 2, 1}}); }));
  EXPECT_TRUE(same_bits(y.read(), before));
}

HALOKERN_ON_EVERY_BACKEND(Conventions);

}  // namespace
}  // namespace halokern::test
