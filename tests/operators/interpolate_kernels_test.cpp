// Reaches every variant of the resampling kernels, tuned ones included.
#include "kernels/interpolate.h"
#include "tests/operators/interpolate_test.h"

namespace halokern::test {
namespace {

namespace kernels = detail::kernels;

class InterpolateKernels : public InterpolateTest {
 protected:
  // An empty interval stands for a window that leaves out a little of each axis.
  void check(Case c, std::string_view plan = {}) {
    if (!c.options.window.empty()) {
      c.options.window.clear();
      for (int d = 2; d < c.input.size(); ++d)
        c.options.window.push_back({0.3, static_cast<double>(c.input[d]) - 0.4});
    }
    check_by(plan, c);
  }

  // Shapes that between them reach every form of every kernel.
  void check_forms(DType type, const InterpolateOptions& options) {
    const std::vector<std::pair<Dims, Dims>> pairs = {{{2, 3, 40}, {2, 3, 96}},
                                                      {{2, 3, 41}, {2, 3, 97}},
                                                      {{1, 5, 9, 24}, {1, 5, 21, 48}},
                                                      {{1, 5, 9, 23}, {1, 5, 21, 47}},
                                                      {{1, 2, 3, 5, 8}, {1, 2, 7, 9, 24}},
                                                      {{1, 2, 3, 5, 9}, {1, 2, 7, 9, 19}},
                                                      {{1, 1, 2, 3}, {1, 1, 130, 170}},
                                                      {{1, 1, 2, 200}, {1, 1, 9, 2}},
                                                      {{2, 64, 3, 4}, {2, 64, 7, 6}},
                                                      {{1, 67, 3, 4}, {1, 67, 7, 6}},
                                                      {{1, 64, 2, 3, 2}, {1, 64, 3, 4, 5}},
                                                      {{1, 67, 2, 3, 2}, {1, 67, 3, 4, 5}}};
    for (const auto& [small, large] : pairs) {
      // The choice among these follows the rates, which must not decide what is tested.
      const bool is_direct = small[1] >= 64;
      const Layout layout = is_direct ? Layout::ChannelsLast : Layout::Contiguous;
      ASSERT_NO_FATAL_FAILURE(
          check({type, small, large, options, layout}, is_direct ? "direct" : "expand"));
      ASSERT_NO_FATAL_FAILURE(
          check({type, large, small, options, layout}, is_direct ? "direct" : "shrink"));
    }
    check({type, {2, 64, 3, 4}, {2, 64, 7, 6}, options, Layout::ChannelsLast}, "direct");
    for (const char* plan : {"expand", "shrink"}) {
      check({type, {1, 1, 2, 200}, {1, 1, 9, 2}, options}, plan);  // with compensated sums
      for (const auto& [from, to] : {std::pair{Dims{2, 17, 5}, Dims{2, 17, 7}},
                                     {{1, 17, 3, 4}, {1, 17, 4, 3}},
                                     {{1, 17, 2, 3, 2}, {1, 17, 3, 2, 3}}})
        check({type, from, to, options, Layout::ChannelsLast}, plan);
    }
    check({type, {2, 3, 4, 5}, {2, 3, 7, 3}, options, Layout::EveryOther}, "direct");
    check({type, {2, 3, 4, 5}, {2, 3, 7, 3}, options, Layout::EveryOther}, "copy");
    for (const auto& [size, plan] :
         {std::pair{Dims{2, 3, 21, 47}, "expand"}, {{2, 3, 5, 11}, "shrink"}}) {
      check({type, {2, 3, 9, 23}, size, options, Layout::ChannelsLast, Layout::Contiguous}, plan);
      check({type, {2, 3, 9, 23}, size, options, Layout::Contiguous, Layout::ChannelsLast}, plan);
    }
  }

  // The filters of the other conventions, and a fill in every width.
  void check_other_filters() {
    for (const DType type : {F16, F32, F64, U8}) {
      for (const char* mode : {"nearest", "linear", "cubic"}) {
        for (const bool excludes : {false, true}) {
          Case c{type, {2, 3, 9, 401}, {2, 3, 4, 7}};
          c.onnx = {.roi = {-0.2, 0.1, 0.9, 1.3},
                    .sizes = {4, 7},
                    .axes = {2, 3},
                    .mode = mode,
                    .coordinate_transformation_mode = "tf_crop_and_resize",
                    .antialias = mode != std::string("nearest"),
                    .exclude_outside = excludes,
                    .extrapolation_value = 7};
          ASSERT_NO_FATAL_FAILURE(check(c));
        }
      }
    }
  }
};

TEST_P(InterpolateKernels, EveryKernelMatchesTheReference) {
  cover({&kernels::resample_totals, &kernels::resample_tables, &kernels::resample_expand,
         &kernels::resample_shrink, &kernels::resample_direct, &kernels::resample_nearest,
         &kernels::resample_fill},
        [&](const auto& forced) {
          for (const DType type : {F16, BF16, F32, F64, U8}) {
            const bool copies = forced && forced->types[0] >= U8;
            if (forced &&
                (copies ? size_of(forced->types[0]) != size_of(type) : forced->types[0] != type))
              continue;
            for (const InterpolateOptions& options : kModes) {
              const bool wanted = !forced || options.mode == (copies ? Nearest : Lanczos);
              if (wanted && !HasFailure()) check_forms(type, options);
            }
          }
          if (!forced) check_other_filters();
          for (const DType type : {I8, I16, I32, I64, Bool}) {
            if (!forced) check_forms(type, {NearestExact});
            if (!forced) check_forms(type, {.window = {{}}});
          }
        });
}

TEST_P(InterpolateKernels, TooFewChannelsForATunedVectorTakeANarrowerOne) {
  for (const int64_t channels : {16, 31, 32, 33, 63, 64, 65}) {
    check({F32, {2, channels, 5, 4}, {2, channels, 11, 7}, {Linear}, Layout::ChannelsLast},
          "direct");
    check({BF16, {1, channels, 2, 3, 4}, {1, channels, 3, 5, 7}, {Linear}, Layout::ChannelsLast},
          "direct");
  }
}

TEST_P(InterpolateKernels, PositionsThatRoundOffAnInputStayWithinTheBound) {
  for (int i = 0; i < 8; ++i) check({F64, {1, 170, 5}, {1, 170, 35}, {Linear}});
}

TEST_P(InterpolateKernels, WholeFactorsMatchTheReference) {
  // Each block size divides some of these, and moves inwards at the edge of others.
  const std::vector<Dims> shapes = {{2, 9, 16},       {2, 3, 8, 8},  {1, 2, 11, 24},  {2, 2, 9, 7},
                                    {1, 2, 5, 9, 8},  {2, 32, 9, 5}, {1, 2, 37},      {1, 2, 9, 37},
                                    {1, 1, 3, 5, 19}, {2, 32, 11},   {1, 32, 3, 4, 5}};
  cover({&kernels::resample_spread, &kernels::resample_collect}, [&](const auto& forced) {
    for (const DType type : {F16, BF16, F32}) {
      if (forced && size_of(forced->types[0]) != size_of(type)) continue;
      for (const Dims& small : shapes) {
        for (const double factor : {2, 4, 8}) {
          if (forced && (forced->form.factor != factor || forced->form.axes != small.size() - 2))
            continue;
          if (small.size() == 5 && factor > 4) continue;
          const Dims large =
              interpolate_shape(small, {}, {.scale_factor = std::vector(small.size() - 2, factor)});
          const Layout layout = small[1] == 32
                                    ? Layout::ChannelsLast
                                    : one_of(std::array{Layout::Contiguous, Layout::ChannelSlice});
          for (const InterpolationMode mode :
               {one_of(std::array{Nearest, NearestExact, Area}), Linear, Cubic})
            ASSERT_NO_FATAL_FAILURE(check({type, small, large, {mode}, layout}, "whole_factor"));
          if (factor == 2 && small.size() == 4) {
            Case asymmetric{type, small, large, {}, layout};
            asymmetric.onnx = {
                .sizes = large, .mode = "linear", .coordinate_transformation_mode = "asymmetric"};
            ASSERT_NO_FATAL_FAILURE(check(asymmetric, "whole_factor"));
          }
          ASSERT_NO_FATAL_FAILURE(check(
              {type, large, small, {one_of(std::array{Area, Linear})}, layout}, "whole_factor"));
        }
      }
    }
  });
}

TEST_P(InterpolateKernels, SlidingWindowsMatchTheReference) {
  using enum Layout;
  // Tiles of many planes, of part of a plane and of part of a row, which start anywhere in a
  // sector.
  const std::vector<std::tuple<Dims, Dims, Layout>> shapes = {
      {{3, 7, 40}, {3, 7, 97}, Contiguous},
      {{2, 19, 401}, {2, 19, 1031}, Misaligned},
      {{2, 3, 9, 23}, {2, 3, 41, 48}, Misaligned},
      {{7, 9, 5, 4}, {7, 9, 6, 5}, Contiguous},
      {{2, 5, 31, 9}, {2, 5, 47, 23}, ChannelSlice},
      {{1, 2, 5, 9}, {1, 2, 37, 23}, PaddedRows},
      {{1, 1, 4, 700}, {1, 1, 9, 1101}, Contiguous},
      {{2, 3, 13, 11}, {2, 3, 19, 29}, ChannelsLast},
      {{2, 24, 7, 4}, {2, 24, 19, 7}, ChannelsLastSlice},
      {{2, 64, 7, 4}, {2, 64, 19, 7}, ChannelsLast},
      {{2, 16, 9, 12}, {2, 16, 12, 17}, ChannelsLast},
      {{1, 16, 9, 7}, {1, 16, 17, 13}, ChannelsLast},
      {{3, 38, 9, 7}, {3, 38, 31, 13}, ChannelsLast},
      {{3, 5, 19, 11}, {3, 5, 53, 24}, PaddedRows},
      {{1, 38, 5, 7}, {1, 38, 13, 19}, ChannelsLast},
      {{1, 38, 5, 7}, {1, 38, 23, 31}, ChannelsLast},
      {{1, 2, 5, 1501}, {1, 2, 7, 2200}, Contiguous},
      {{2, 3, 53, 171}, {2, 3, 67, 232}, Contiguous},
      {{1, 37, 5, 7}, {1, 37, 9, 32}, ChannelsLast},
      {{2, 5, 61}, {2, 5, 97}, PaddedRows},
      {{2, 5, 3, 6, 7}, {2, 5, 7, 11, 19}, Contiguous},
      {{1, 2, 3, 4, 9}, {1, 2, 5, 9, 13}, PaddedRows},
      {{1, 16, 4, 5, 4}, {1, 16, 7, 6, 5}, ChannelsLast},
      {{2, 3, 13, 11}, {2, 3, 19, 17}, ChannelsLast},
      {{1, 3, 6, 300}, {1, 3, 11, 451}, ChannelsLast},
      {{1, 3, 2, 3, 2}, {1, 3, 3, 4, 5}, ChannelsLast},
      {{1, 38, 4, 5, 4}, {1, 38, 7, 6, 5}, ChannelsLast},
      {{1, 16, 2, 3, 2}, {1, 16, 3, 4, 5}, ChannelsLast}};
  cover({&kernels::resample_sliding}, [&](const auto& forced) {
    for (const DType type : {F16, BF16, F32}) {
      if (forced && forced->types[0] != type) continue;
      for (const auto& [small, large, layout] : shapes) {
        for (const InterpolationMode mode : {Linear, Cubic})
          ASSERT_NO_FATAL_FAILURE(check({type, small, large, {mode}, layout}, "sliding"));
        if (forced) continue;
        ASSERT_NO_FATAL_FAILURE(check({type, large, small, one_of(kModes), layout}, "sliding"));
        ASSERT_NO_FATAL_FAILURE(check({type, large, small, {Linear}, layout}, "sliding"));
      }
    }
  });
}

TEST_P(InterpolateKernels, FoldedRowsMatchTheReference) {
  using enum Layout;
  // Tiles of many planes, of part of a plane and of part of a row, from gentle ratios to steep
  // ones.
  const std::vector<std::tuple<Dims, Dims, Layout>> shapes = {
      {{7, 9, 5, 4}, {7, 9, 6, 5}, Contiguous},
      {{2, 3, 1, 2}, {2, 3, 5, 7}, Misaligned},
      {{2, 3, 9, 23}, {2, 3, 41, 47}, Misaligned},
      {{2, 5, 131, 9}, {2, 5, 247, 23}, ChannelSlice},
      {{3, 5, 19, 11}, {3, 5, 53, 25}, PaddedRows},
      {{1, 2, 13, 1501}, {1, 2, 37, 2201}, Contiguous},
      {{2, 3, 53, 171}, {2, 3, 67, 231}, Contiguous},
      {{1, 2, 9, 65}, {1, 2, 65, 513}, Contiguous},
      {{2, 3, 13, 11}, {2, 3, 19, 29}, ChannelsLast},
      {{1, 19, 9, 100}, {1, 19, 21, 151}, ChannelsLast},
      {{2, 5, 3, 6, 7}, {2, 5, 7, 11, 19}, Contiguous},
      {{1, 2, 11, 30, 31}, {1, 2, 25, 67, 63}, Misaligned},
      {{1, 3, 5, 3, 2}, {1, 3, 9, 4, 5}, ChannelsLast}};
  cover({&kernels::resample_fold}, [&](const auto& forced) {
    for (const DType type : {F16, BF16, F32}) {
      if (forced && forced->types[0] != type) continue;
      for (const auto& [small, large, layout] : shapes) {
        for (const InterpolationMode mode : {Linear, Cubic})
          ASSERT_NO_FATAL_FAILURE(check({type, small, large, {mode}, layout}, "fold"));
        if (forced) continue;
        ASSERT_NO_FATAL_FAILURE(check({type, small, large, one_of(kModes), layout}, "fold"));
        for (const InterpolateOptions& options : kModes)
          ASSERT_NO_FATAL_FAILURE(check({type, large, small, options, layout}, "fold"));
      }
    }
  });
}

HALOKERN_ON_EVERY_BACKEND(InterpolateKernels);

}  // namespace
}  // namespace halokern::test
