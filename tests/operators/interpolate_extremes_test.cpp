// Shapes that would waste most of a tiled kernel's work, and the plans that take them instead.
#include "kernels/interpolate.h"
#include "tests/operators/interpolate_test.h"

namespace halokern::test {
namespace {

class InterpolateExtremes : public InterpolateTest {
 protected:
  // In either direction, for tensors that need not exist.
  size_t scratch_of(const Case& c, const std::function<void(const Verdict&)>& observe = {}) {
    const TensorView x(nullptr, c.type, c.input, device()), y(nullptr, c.type, c.output, device());
    Overrides overrides = on_this_backend();
    overrides.on_verdict = observe;
    const ScopedOverrides scope(overrides);
    DryRun rehearsal;
    c.run(x, y, /*backward=*/false, {.dry_run = &rehearsal});
    c.run(y, x, /*backward=*/true, {.dry_run = &rehearsal});
    return rehearsal.scratch_bytes;
  }

  // The rates choose between a gather and a scatter, and a GPU's seldom scatter so little.
  void check_both_ways(const Case& c) {
    check_by("by_axis", c);
    if (GetParam() != Target::cuda) return;
    Overrides overrides = *ScopedOverrides::current();
    overrides.scatters = true;
    const ScopedOverrides scope(overrides);
    check_by("by_axis", c);
  }

  // In one parallel loop of `work`, whose tasks run from the last to the first.
  static int most_tasks_of(const std::function<void(const Context&)>& work) {
    int most = 0;
    auto backwards = [&](int count, const std::function<void(int)>& task) {
      most = std::max(most, count);
      while (count-- > 0) task(count);
    };
    work({.threads = 16, .parallel_for = backwards});
    return most;
  }
};

// A CPU has a way of its own for a long run of 0.
TEST_P(InterpolateExtremes, OnePixelFillsALongPlaneWithItsVeryBits) {
  for (const DType type : kFloatTypes) {
    for (const double value : {0.0, -0.0, 2.0}) {
      const Tensor y = random(type, {1, 1, 50, 90}, 3, 4);
      interpolate(of({value}, type, Dims{1, 1, 1, 1}), y);
      for (const double found : y.read())
        ASSERT_TRUE(found == value && std::signbit(found) == std::signbit(value)) << found;
    }
  }
}

TEST_P(InterpolateExtremes, EveryPassMatchesTheReference) {
  using enum Layout;
  // Every width of vector along the lines, along the outputs and along a window, in several tiles.
  const std::vector<std::tuple<Dims, Dims, Layout>> shapes = {
      {{1, 1, 70001}, {1, 1, 25003}, Contiguous},
      {{1, 2, 4001}, {1, 2, 3}, ChannelsLast},
      {{2, 5, 803}, {2, 5, 47}, Contiguous},
      {{1, 37, 50}, {1, 37, 11}, ChannelsLast},
      {{3, 11, 7, 7}, {3, 11, 1, 1}, Contiguous},
      {{2, 9, 7, 7}, {2, 9, 1, 1}, ChannelsLast},
      {{1, 1, 300, 2}, {1, 1, 2, 300}, Contiguous},
      {{1, 2, 90, 150}, {1, 2, 5, 4}, Reversed},
      {{1, 1, 100, 600}, {1, 1, 9, 500}, PaddedRows},
      {{1, 2, 40, 60}, {1, 2, 39, 2}, Contiguous},
      {{1, 2, 200, 64}, {1, 2, 2, 4}, Contiguous},
      {{1, 1, 400}, {1, 1, 2}, Contiguous},
      {{1, 2, 9, 40}, {1, 2, 8, 4}, Contiguous},
      {{1, 2, 2, 60}, {1, 2, 50, 2}, Contiguous},
      {{1, 1, 200, 190}, {1, 1, 2, 2}, Contiguous},
      {{1, 1, 3, 300}, {1, 1, 2, 2}, Contiguous},
      {{1, 1, 7, 9}, {1, 1, 2, 2}, Contiguous},
      {{1, 1, 90, 9}, {1, 1, 70, 2}, Contiguous},
      {{2, 8, 30, 150}, {2, 8, 11, 70}, ChannelsLast},
      {{2, 24, 90}, {2, 24, 31}, ChannelsLast},
      {{2, 37, 30, 9}, {2, 37, 11, 5}, ChannelsLast},
      {{1, 133, 9, 8, 7}, {1, 133, 3, 5, 2}, ChannelsLast},
      {{1, 2, 35, 9, 20}, {1, 2, 2, 4, 1}, EveryOther}};
  cover({&detail::kernels::resample_gather, &detail::kernels::resample_scatter},
        [&](const auto& /*forced*/) {
          for (const DType type : {F16, BF16, F32, F64, U8}) {
            for (const auto& [large, small, layout] : shapes) {
              for (const InterpolateOptions& options : std::vector<InterpolateOptions>{
                       {Nearest}, {Area}, {Linear}, {Cubic}, {Cubic, false, true}, one_of(kModes)})
                ASSERT_NO_FATAL_FAILURE(check_both_ways({type, large, small, options, layout}));
              for (const InterpolateOptions& options :
                   std::vector<InterpolateOptions>{{Nearest}, {Linear}, {Cubic}, one_of(kModes)})
                ASSERT_NO_FATAL_FAILURE(check_by("by_axis", {type, small, large, options, layout}));
            }
          }
        });
}

TEST_P(InterpolateExtremes, AFewLongSumsGoInParts) {
  using enum Layout;
  for (const Case& c :
       std::vector<Case>{{F32, {1, 1, 1'000'003}, {1, 1, 1}, {Area}},
                         {F32, {1, 3, 401, 500}, {1, 3, 1, 1}, {Area}, Transposed},
                         {F32, {1, 5, 300, 301}, {1, 5, 1, 1}, {Area}, ChannelsLast},
                         {F32, {1, 2, 300'001}, {1, 2, 3}, {Area}},
                         {F32, {1, 2, 3}, {1, 2, 300'001}, {Linear}},
                         {F32, {1, 1, 2}, {1, 1, 200'001}, {Nearest}},
                         {F32, {1, 1, 140'001}, {1, 1, 2}, {Cubic, false, true}}}) {
    int gathers = 0;
    Overrides overrides = on_this_backend();
    overrides.on_launch = [&](const detail::Launch& launch) {
      gathers += &launch.kernel == &detail::kernels::resample_gather;
    };
    const ScopedOverrides scope(overrides);
    check_by("by_axis", c);
    EXPECT_GE(gathers, 2) << detail::concat(c.input);
  }
}

TEST_P(InterpolateExtremes, ACompensatedSumKeepsAnInfinity) {
  Values values(400, 1);
  values[7] = HUGE_VAL;
  for (const DType type : {F32, F64}) {
    for (const std::string_view plan : {"by_axis", "shrink", "direct"}) {
      Overrides overrides = on_this_backend();
      overrides.plan = plan;
      const ScopedOverrides scope(overrides);
      const Tensor y = empty(type, {1, 1, 2});
      interpolate(of(values, type, Dims{1, 1, 400}), y, {Area});
      EXPECT_EQ(y.read()[0], HUGE_VAL) << plan;
    }
  }
}

TEST_P(InterpolateExtremes, TheMeansOfOneImageGoInParts) {
  if (GetParam() == Target::cuda) GTEST_SKIP() << "the tasks are the CPU's";
  const Case c{F32, {1, 200, 41, 53}, {1, 200, 1, 1}, {Area}, Layout::ChannelsLast};
  const Tensor x = random(F32, c.input, -1, 1, c.input_layout), y = empty(F32, c.output);
  const ScopedOverrides scope(on_this_backend());
  EXPECT_GE(
      most_tasks_of([&](const Context& context) { c.run(x, y, /*backward=*/false, context); }), 16);
  EXPECT_TRUE(matches(y, c.expected(x.read(), /*backward=*/false)));
}

TEST_P(InterpolateExtremes, OnePixelAndTheGradientOfAMeanAreBroadcast) {
  for (const Layout layout : kLayouts) {
    for (const Case& c : {Case{F32, {2, 5, 1, 1}, {2, 5, 9, 14}, one_of(kModes), layout},
                          Case{F32, {2, 5, 3, 1, 11}, {2, 5, 1, 1, 1}, {Area}, layout}})
      EXPECT_TRUE(plans_of(c, &Verdict::is_taken, on_this_backend()).contains("copy"));
  }
}

TEST_P(InterpolateExtremes, TheCpuTakesThemAxisByAxisInLittleMemory) {
  if (GetParam() == Target::cuda) GTEST_SKIP() << "the plan is the CPU's";
  const std::vector<std::pair<Case, size_t>> cases = {
      {{F32, {1, 1, 10'000'000}, {1, 1, 1}, {Area}}, 2'000},
      {{F32, {32, 2048, 7, 7}, {32, 2048, 1, 1}, {Area}}, 300'000},
      {{F32, {1, 1, 20000, 2}, {1, 1, 2, 20000}, {Linear}}, 2'000'000}};
  for (const auto& [c, most_bytes] : cases) {
    SCOPED_TRACE(detail::concat(c.input, " to ", c.output));
    Plans taken;
    auto observe = [&](const Verdict& verdict) {
      if (verdict.is_taken) taken.insert(verdict.plan);
    };
    EXPECT_LE(scratch_of(c, observe), most_bytes);
    EXPECT_TRUE(taken.contains("by_axis") && !taken.contains("direct"));
  }
}

TEST_P(InterpolateExtremes, CrossedRatiosGoAxisByAxis) {
  for (const DType type : {F16, BF16, F32, F64}) {
    if (GetParam() == Target::baseline && type != F32) continue;  // which alone has passes there
    const Case c{type, {1, 1, 2000, 2}, {1, 1, 2, 2000}, {Linear}};
    EXPECT_TRUE(plans_of(c, &Verdict::is_taken, on_this_backend()).contains("by_axis"));
  }
}

TEST_P(InterpolateExtremes, ANearestResizeToOneColumnRunsDownIt) {
  for (const auto& [input, output] :
       std::vector<std::pair<Dims, Dims>>{{{2, 3, 35, 4}, {2, 3, 301, 1}},
                                          {{2, 3, 5, 35, 4}, {2, 3, 7, 90, 1}},
                                          {{2, 3, 35, 6, 4}, {2, 3, 301, 1, 1}}}) {
    const Case c{F16, input, output, {NearestExact}, Layout::EveryOther, Layout::Contiguous};
    EXPECT_FALSE(forms_launched_by([&] { check(c); }).contains("resample_nearest:strided"));
  }
}

TEST_P(InterpolateExtremes, NearestTakesLongRowsInSegments) {
  for (const int64_t length : {4096, 4099, 12'301}) {
    check({F32, {2, 11, 5003}, {2, 11, length}, {Nearest}});
    check({F16, {1, 3, 4, 1700}, {1, 3, 9, length}, {NearestExact}, Layout::ChannelsLast});
  }
}

TEST_P(InterpolateExtremes, TheSteepGradientOfManyChannelsGoesInVectorsOnAGpu) {
  const Case c{BF16, {2, 48, 5, 6, 7}, {2, 48, 21, 26, 30}, {Linear}, Layout::ChannelsLast};
  const std::set<std::string> forms = forms_launched_by([&] { check(c); });
  EXPECT_EQ(forms.contains("resample_gather:aligned"), GetParam() == Target::cuda);
}

TEST_P(InterpolateExtremes, ALongSignalNeedsNoTable) {
  EXPECT_EQ(scratch_of({F32, {1, 1, 10'000'000}, {1, 1, 3'628'117}, {Linear}}), 0);
  if (GetParam() != Target::baseline) {
    EXPECT_EQ(scratch_of({F64, {1, 1, 10'000'000}, {1, 1, 3'628'117}, {Linear}}), 0);
    check({F64, {1, 2, 400'000}, {1, 2, 145'125}, {Linear}});
  }
  EXPECT_LE(scratch_of({F32, {1, 1, 10'000'000}, {1, 1, 1000}, {Linear}}), 100'000);
  check({F32, {1, 2, 400'000}, {1, 2, 145'125}, {Linear}});
  check_by("by_axis", {F32, {1, 1, 4'500'001}, {1, 1, 3'000'017}, {NearestExact}});
  check_by("by_axis", {F32, {1, 1, 3'000'017}, {1, 1, 4'500'001}, {Nearest}});
}

TEST_P(InterpolateExtremes, TheGradientOfOneLongSignalIsSharedOutInAnyOrder) {
  if (GetParam() == Target::cuda) GTEST_SKIP() << "the tasks are the CPU's";
  const Case c{F32, {1, 2, 150'001}, {1, 2, 400'003}, {Linear}};
  const Tensor g = random(F32, c.output, -1, 1), dx = empty(F32, c.input),
               again = empty(F32, c.input);
  Overrides overrides = on_this_backend();
  overrides.plan = "by_axis";
  const ScopedOverrides scope(overrides);
  c.run(g, dx, /*backward=*/true, {.threads = 1});
  EXPECT_GE(
      most_tasks_of([&](const Context& context) { c.run(g, again, /*backward=*/true, context); }),
      16);
  EXPECT_TRUE(matches(dx, c.expected(g.read(), /*backward=*/true)));
  EXPECT_TRUE(same_bits(again.read(), dx.read()));
}

TEST_P(InterpolateExtremes, ASparseGradientClearsAllOfAShortInnerAxis) {
  for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast}) {
    // The first is cleared ahead, and the second tile by tile.
    for (const int64_t rows : {2, 400})
      check_by("by_axis", {F32, {10, 3, 4100, 2}, {10, 3, rows, 2}, {Linear}, layout});
  }
}

TEST_P(InterpolateExtremes, SlabsOfALargeBatchGiveWhatItsPlanesWould) {
  const Tensor x = random(F32, {1, 7, 1200, 1101}, -1, 1, Layout::PaddedRows);
  for (const std::string_view plan : {"by_axis", "repacked"}) {
    int copies = 0;
    Overrides overrides = on_this_backend();
    overrides.plan = plan;
    overrides.on_launch = [&](const detail::Launch& launch) {
      copies += launch.kernel.name == (plan == "by_axis" ? "resample_gather" : "repack");
    };
    const ScopedOverrides scope(overrides);
    const Tensor y = empty(F32, {1, 7, 1100, 1003}), planes = empty(F32, y.shape());
    interpolate(x, y, {Linear});
    EXPECT_GE(copies, 3) << plan;
    for (int64_t c = 0; c < 7; ++c) {
      auto plane_of = [&](const TensorView& t) {
        return TensorView(static_cast<float*>(t.data()) + c * t.strides()[1], F32,
                          {1, 1, t.shape()[2], t.shape()[3]}, t.strides(), t.device());
      };
      interpolate(plane_of(x), plane_of(planes), {Linear});
    }
    EXPECT_TRUE(holds(y, planes.read(), 1e-6).operator bool()) << plan;
  }
}

// Each slab is one image, and only the first starts on a whole vector.
TEST_P(InterpolateExtremes, ImagesMayLieAnOddDistanceApart) {
  const Dims image = {1, 8, 700, 900}, result = {1, 8, 600, 800};
  Dims shape = image, strides = channels_last_strides(image);
  shape[0] = 2;
  strides[0] += 1;
  const Tensor memory = random(F32, {2 * strides[0]}, -1, 1);
  const Tensor y = empty(F32, {2, 8, 600, 800}, Layout::ChannelsLast),
               second = empty(F32, result, Layout::ChannelsLast);
  Overrides overrides = on_this_backend();
  overrides.plan = "by_axis";
  const ScopedOverrides scope(overrides);
  auto* start = static_cast<float*>(memory.data());
  interpolate(TensorView(start, F32, shape, strides, device()), y, {Linear});
  interpolate(TensorView(start + strides[0], F32, image, strides, device()), second, {Linear});
  const Values both = y.read();
  EXPECT_TRUE(holds(second, Values(both.begin() + second.element_count(), both.end()), 1e-6)
                  .operator bool());
}

// Its strides do not say in which order the loops join.
TEST_P(InterpolateExtremes, ABroadcastVolumeTakesOneLaunchForEachAxis) {
  const Dims large = {3, 2, 12, 20, 14}, small = {3, 2, 6, 10, 7};
  const Tensor one = of({1}, F32, Dims{1});
  for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast}) {
    int passes = 0;
    Overrides overrides = on_this_backend();
    overrides.plan = "by_axis";
    overrides.on_launch = [&](const detail::Launch& launch) {
      passes += launch.kernel.name == "resample_gather";
    };
    const ScopedOverrides scope(overrides);
    const Tensor y = empty(F32, small, layout);
    interpolate(TensorView(one.data(), F32, large, {0, 0, 0, 0, 0}, device()), y, {Linear});
    EXPECT_TRUE(holds(y, Values(y.element_count(), 1), 1e-6).operator bool());
    EXPECT_EQ(passes, 3);
  }
}

TEST_P(InterpolateExtremes, TheSameSizeIsACopyOfTheBits) {
  const Tensor x = of({-0.0, HUGE_VAL, NAN, 1e-40, 3, -2}, F32, Dims{1, 1, 2, 3});
  const Tensor y = empty(F32, x.shape(), Layout::Transposed);
  for (const std::string& form : forms_launched_by([&] { interpolate(x, y, {Cubic}); }))
    EXPECT_TRUE(form.starts_with("repack:")) << form;
  EXPECT_TRUE(same_bits(y.read(), x.read()));
  EXPECT_EQ(scratch_of({F32, x.shape(), x.shape(), {Cubic}}), 0);
}

// A program may have sized its scratch memory for the tables alone.
TEST_P(InterpolateExtremes, TheScratchOfADryRunServesAndLessIsRefused) {
  for (const Case& c :
       {Case{F32, {2, 8, 60, 70}, {2, 8, 81, 93}, {Linear}, Layout::EveryOther, Layout::Contiguous},
        Case{F32, {1, 32, 90}, {1, 32, 8}, {Cubic}, Layout::ChannelsLast, Layout::Contiguous}}) {
    const Tensor x = random(F32, c.input, -1, 1, c.input_layout), y = empty(F32, c.output);
    DryRun rehearsal;
    c.run(x, y, /*backward=*/false, {.dry_run = &rehearsal});
    const support::Memory room(device(), rehearsal.scratch_bytes / 16 * 16 + 16);
    c.run(x, y, /*backward=*/false, {.scratch = {room.data(), rehearsal.scratch_bytes}});
    EXPECT_TRUE(matches(y, c.expected(x.read(), /*backward=*/false)));
    EXPECT_TRUE(throws(ErrorCode::ScratchTooSmall, "the call needs",
                       [&] { c.run(x, y, /*backward=*/false, {.scratch = {room.data(), 16}}); }));
  }
}

TEST_P(InterpolateExtremes, AMeanOfHugeValuesIsFinite) {
  for (const auto& [type, value] :
       {std::pair{F32, 0x1.2p127}, {BF16, 0x1.2p127}, {F64, 0x1.2p1023}, {F16, 0x1.2p15}}) {
    for (const auto& [from, to] : {std::pair{Dims{1, 1, 300, 300}, Dims{1, 1, 2, 2}},
                                   {{1, 1, 400000}, {1, 1, 2}},
                                   {{1, 2, 32, 64}, {1, 2, 8, 16}},
                                   {{1, 2, 33, 64}, {1, 2, 1, 1}}}) {
      const Tensor x = of(Values(support::element_count(from), value), type, from),
                   y = empty(type, to);
      for (const InterpolateOptions& options : {InterpolateOptions{Area}, {Linear, false, true}}) {
        interpolate(x, y, options);
        for (const double mean : y.read())
          ASSERT_NEAR(mean / value, 1, 1e-5) << detail::concat(type, " ", from, " to ", to);
      }
    }
  }
}

TEST_P(InterpolateExtremes, ALongSumHasATableOfItsOwnSize) {
  constexpr int64_t kLength = 10'000'000;
  const TensorView x(nullptr, F32, {1, 1, kLength}, device()), y(nullptr, F32, {1, 1, 1}, device());
  DryRun rehearsal;
  interpolate(x, y, {Linear, false, true}, {.dry_run = &rehearsal});
  EXPECT_LT(rehearsal.scratch_bytes, 5 * kLength);
}

TEST_P(InterpolateExtremes, AWindowMayPassTheEdgeByARoundingError) {
  const Tensor x = random(F32, {1, 1, 40}, -1, 1), y = empty(F32, {1, 1, 40});
  auto window = [](double start, double stop) {
    return InterpolateOptions{.mode = Cubic, .window = {{start, stop}}};
  };
  interpolate(x, y, window(-1e-15, std::nextafter(40.0F, 41.0F)));
  EXPECT_TRUE(same_bits(y.read(), x.read()));
  EXPECT_TRUE(throws(ErrorCode::InvalidArgument, "window needs",
                     [&] { interpolate(x, y, window(0, 40.001)); }));
}

HALOKERN_ON_EVERY_BACKEND(InterpolateExtremes);

}  // namespace
}  // namespace halokern::test
