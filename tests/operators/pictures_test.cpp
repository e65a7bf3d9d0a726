// prepare_pictures, against a reference that takes one pixel at a time.
#include "tests/reference/pictures.h"

#include "kernels/pictures.h"
#include "runtime/planning/lines/preparation.h"
#include "runtime/planning/resample/modes.h"
#include "tests/operators/interpolate_test.h"

namespace halokern::test {
namespace {

namespace kernels = detail::kernels;

struct List {
  void add(const Tensor& owner, const ConstTensorView& pixels, Values values,
           Placement placement = {}, bool flip = false) {
    owners.push_back(owner);
    pictures.push_back({pixels, placement, flip});
    levels.push_back(std::move(values));
  }

  std::vector<Tensor> owners;
  std::vector<Picture> pictures;
  std::vector<Values> levels;
};

class Pictures : public BackendTest {
 protected:
  // Beside the usual layouts: planes, some channels of wider pixels, BGR, and a mirror.
  void add_picture(List& list, const Dims& shape, const Placement& placement = {},
                   bool flip = false) {
    const auto [height, width, channels] = std::tuple(shape[0], shape[1], shape[2]);
    const int64_t kind = between(0, 7),
                  step = kind == 1 ? between(channels, std::max<int64_t>(channels, 5)) : channels;
    const Tensor owner =
        random(U8, {height, width, step}, 0, 256, kind > 5 ? one_of(kLayouts) : Layout::Contiguous);
    if (kind > 3) return list.add(owner, owner, owner.read(), placement, flip);

    const auto [strides, origin] = std::array{
        std::pair{Dims{width, 1, height * width}, int64_t{0}},
        std::pair{Dims{width * step, step, 1}, step - channels},
        std::pair{Dims{width * step, step, -1}, channels - 1},
        std::pair{Dims{width * step, -step, 1},
                  (width - 1) * step}}.at(kind);
    const Values all = owner.read();
    Values values;
    for (const int64_t offset : support::byte_offsets(U8, shape, strides, origin))
      values.push_back(all[offset]);
    list.add(owner,
             {static_cast<const std::uint8_t*>(owner.data()) + origin, shape, strides, device()},
             values, placement, flip);
  }

  PreparePicturesOptions any_rule(int64_t which) {
    if (which % 5 == 4) return {between(0, 3) == 0 ? Nearest : Bilinear, ResizeLike::OpenCV};
    const InterpolationMode mode = std::array{Nearest, Bilinear, Bicubic, Lanczos}.at(which % 5);
    if (between(0, 2) == 0)
      return {mode == Nearest && between(0, 1) == 0 ? NearestExact : mode, ResizeLike::Torchvision};
    return {mode,
            one_of(std::array{ResizeLike::Pillow, ResizeLike::Pillow12, ResizeLike::Pillow11})};
  }

  testing::AssertionResult is_right(const List& list, const Tensor& batch,
                                    const PreparePicturesOptions& options) {
    return same_bits(batch.read(),
                     reference::prepare_pictures(list.pictures, list.levels, batch.dtype(),
                                                 batch.shape(), options));
  }

  int64_t side() { return between(1, one_of(std::array{4, 40, 40, 170})); }

  // On the CPU it shares their kernels.
  void check_interpolate() {
    const Dims from = {between(1, 2), between(1, 4), side(), side()},
               to = {from[0], from[1], side(), side()};
    InterpolateOptions options{one_of(std::array{Linear, Cubic, Lanczos})};
    options.antialias = options.mode == Lanczos || between(0, 1) == 0;
    const Tensor x = random(U8, from, 0, 256, one_of(kLayouts)),
                 y = empty(U8, to, one_of(kLayouts));
    interpolate(x, y, options);
    ASSERT_TRUE(
        matches(y, reference::interpolate(U8, x.read(), from, to, options, /*backward=*/false)))
        << detail::concat(from, " to ", to);
  }

  // The options of a round, the batch's type and channels, and the fewest that a picture has.
  struct Round {
    PreparePicturesOptions options;
    DType type;
    int64_t channels, own_channels;
  };
  Round draw_round(int round) {
    const DType type = std::array{U8, U8, F16, BF16, F32, F64}.at(round % 6);
    PreparePicturesOptions options = any_rule(round);
    auto some_channels = [&] { return between(1, between(0, 5) == 0 ? 9 : 4); };
    const int64_t own_channels = some_channels();
    for (int64_t c = between(0, 1) * some_channels(); c > 0; --c)
      options.channels.push_back(static_cast<int>(between(0, own_channels - 1)));
    const int64_t channels = options.channels.empty() ? own_channels : std::ssize(options.channels);
    for (int64_t c = one_of(std::array{int64_t{0}, int64_t{1}, channels}); c > 0; --c) {
      options.fill.push_back(static_cast<int>(between(0, 255)));
      if (type == U8) continue;
      options.mean.push_back(static_cast<double>(between(0, 999)) / 1000);
      options.stddev.push_back(static_cast<double>(between(100, 999)) / 1000);
    }
    options.scale = one_of(Values{options.scale, options.scale, 1 / 127.5, 0.125});
    return {options, type, channels, own_channels};
  }

  Picture& add_placed(List& list, const Round& round, PictureSize canvas) {
    const int64_t more = round.options.channels.empty() ? 0 : between(0, 2);
    const Dims own = {side(), side(), round.own_channels + more};
    Placement placement;
    if (between(0, 2) > 0) {
      placement.resized = {between(0, 5) == 0 ? own[0] : side(),
                           between(0, 5) == 0 ? own[1] : side()};
      placement.top = between(-placement.resized->height, canvas.height) / between(1, 3);
      placement.left = between(-placement.resized->width, canvas.width) / between(1, 3);
    }
    add_picture(list, own, placement, between(0, 1) == 0);
    list.pictures.back().has_alpha = (own[2] == 2 || own[2] == 4) && between(0, 1) == 0;
    return list.pictures.back();
  }

  Layout batch_layout() {
    return between(0, 3) == 0 ? one_of(kLayouts)
                              : one_of(std::array{Layout::Contiguous, Layout::ChannelsLast});
  }

  void check_batch(const Round& round) {
    const Dims shape = {between(1, 3), round.channels, side(), side()};
    List list;
    for (int64_t n = 0; n < shape[0]; ++n) {
      Picture& picture = add_placed(list, round, {shape[2], shape[3]});
      if (between(0, 3) == 0) picture.canvas = {between(1, shape[2]), between(1, shape[3])};
    }
    const Tensor batch = empty(round.type, shape, batch_layout());
    prepare_pictures(list.pictures, batch, round.options);
    ASSERT_TRUE(is_right(list, batch, round.options))
        << detail::concat(list.pictures[0].pixels.shape(), " with strides ",
                          list.pictures[0].pixels.strides(), " to ", shape);
  }

  void check_patches(const Round& round) {
    PatchOrder order{static_cast<int>(between(1, 3))};
    const int64_t height = between(1, 15), width = between(1, one_of(std::array{16, 50})),
                  square = int64_t{order.merge} * order.merge;
    const bool has_gaps = between(0, 1) == 0;
    List list;
    int64_t count = 0;
    for (int64_t n = between(1, 3); n > 0; --n) {
      const PictureSize canvas{side(), side()};
      Picture& picture = add_placed(list, round, canvas);
      if (between(0, 1) == 0) picture.canvas = canvas;
      const PictureSize size = picture.canvas.value_or(picture.placement.resized.value_or(
          PictureSize{picture.pixels.shape()[0], picture.pixels.shape()[1]}));
      if (has_gaps) order.starts.push_back(count += square * between(0, 3));
      count += square * detail::divide_up(size.height, order.merge * height) *
               detail::divide_up(size.width, order.merge * width);
    }
    const Dims shape = {count + square * between(0, 2), round.channels, between(1, 2), height,
                        width};
    const Tensor patches = empty(round.type, shape, batch_layout());
    prepare_patches(list.pictures, patches, order, round.options,
                    {.threads = static_cast<int>(between(1, 4))});
    ASSERT_TRUE(
        same_bits(patches.read(), reference::prepare_patches(list.pictures, list.levels, round.type,
                                                             shape, order, round.options)))
        << detail::concat(shape, " in squares of ", order.merge);
  }
};

TEST_P(Pictures, RandomListsHaveTheReferencesBits) {
  cover({&kernels::pictures_alpha, &kernels::pictures_tables, &kernels::pictures_halves,
         &kernels::pictures_transpose, &kernels::pictures_filter, &kernels::pictures_short_filter,
         &kernels::pictures_blend_across, &kernels::pictures_blend_down, &kernels::pictures_finish,
         &kernels::pictures_levels, &kernels::pictures_pass, &kernels::pictures_short_pass,
         &kernels::pictures_down, &kernels::pictures_short_down, &kernels::pictures_sample},
        [&](const auto& /*forced*/) {
          for (int round = 0; round < 1200 && !HasFailure(); ++round) {
            detail::Overrides overrides = *detail::ScopedOverrides::current();
            overrides.ignores_vnni = between(0, 1) == 0;
            const detail::ScopedOverrides scope(overrides);
            SCOPED_TRACE(round);
            round % 7 < 2 ? check_patches(draw_round(round)) : check_batch(draw_round(round));
            if (round % 3 == 0) check_interpolate();
          }
        });
}

// These take several tiles, blocks and bands, or have windows that no tile holds.
TEST_P(Pictures, LongSidesHaveTheReferencesBits) {
  const std::vector<std::pair<Dims, PictureSize>> cases = {
      {{700, 1500, 3}, {90, 333}}, {{3, 8000, 3}, {2, 1}},    {{8000, 3, 1}, {1, 70}},
      {{2, 1, 4}, {3, 8000}},      {{1, 2, 2}, {8000, 3}},    {{900, 800, 1}, {150, 790}},
      {{130, 90, 3}, {411, 1100}}, {{2100, 20, 3}, {300, 9}}, {{3000, 5, 3}, {4, 3000}},
      {{60, 90, 2}, {30, 45}}};
  for (int i = 0; i < 5 * std::ssize(cases); ++i) {
    const auto& [shape, size] = cases[i / 5];
    List list;
    add_picture(list, shape, {}, between(0, 1) == 0);
    const Tensor batch = empty(U8, {1, shape[2], size.height, size.width});
    const PreparePicturesOptions options = any_rule(i);
    prepare_pictures(list.pictures, batch, options, {.threads = 1 + i % 4 * 3});
    ASSERT_TRUE(is_right(list, batch, options)) << i;
  }
}

TEST_P(Pictures, EveryLevelIsNormalisedAsFloat32Divides) {
  Values levels(256);
  std::iota(levels.begin(), levels.end(), 0);
  const Tensor pixels = of(levels, U8, Dims{1, 256, 1}), batch = empty(F32, {1, 1, 1, 256});
  prepare_pictures({{pixels}}, batch);
  for (double& level : levels) level = static_cast<float>(level) / 255;
  EXPECT_TRUE(holds(batch, levels));
}

TEST_P(Pictures, ALongListTakesAFewLaunches) {
  List list;
  for (int n = 0; n < 700; ++n) add_picture(list, {between(5, 60), between(5, 30), 3});
  const Tensor batch = empty(F16, {700, 3, 12, 16});
  int launches = 0;
  detail::Overrides overrides;
  overrides.on_launch = [&](const detail::Launch&) { ++launches; };
  const detail::ScopedOverrides scope(overrides);
  prepare_pictures(list.pictures, batch);
  EXPECT_LE(launches, 10);  // with one for each kind of stride
  EXPECT_TRUE(is_right(list, batch, {}));
}

// Each part of a wide band would otherwise go down all the rows again.
TEST_P(Pictures, ATallPictureThatGrowsWideShrinksItsRowsFirstAndOnce) {
  if (device() != Device::cpu()) GTEST_SKIP() << "CUDA has a launch for that pass";
  const Tensor pixels = empty(U8, {3000, 3, 3}), batch = empty(U8, {1, 3, 3, 3000});
  int jobs = 0;
  detail::Overrides overrides;
  overrides.on_launch = [&](const detail::Launch& launch) {
    jobs += &launch.kernel == &kernels::pictures_tables ? 1 : 0;
  };
  const detail::ScopedOverrides scope(overrides);
  prepare_pictures({{pixels}}, batch);
  EXPECT_EQ(jobs, 2);
}

// Were each output of the long axis to sum the taps of the short one, this would take an hour.
TEST_P(Pictures, AWidePictureThatGrowsTallCostsItsOwnPixels) {
  constexpr int64_t kSide = 1 << 20;
  const Tensor pixels = of(Values(kSide, 200), U8, Dims{1, kSide, 1});
  const Tensor batch = empty(U8, {1, 1, kSide, 1}), pixel = empty(U8, {1, 1, 1, 1});
  prepare_pictures({{pixels}}, batch);
  prepare_pictures({{pixels}}, pixel);
  const double level = pixel.read()[0];
  EXPECT_NEAR(level, 200, 10);  // so many weights are rounded to a few bits each
  EXPECT_TRUE(holds(batch, Values(kSide, level), 0));
}

TEST_P(Pictures, WhatFallsOutsideCostsNothing) {
  const Tensor pixels = of(Values(12, 200), U8, Dims{2, 2, 3}), batch = empty(U8, {2, 3, 4, 4});
  constexpr int64_t kSide = 1 << 30, kFar = std::numeric_limits<int64_t>::min();
  Values expected(48, 200);
  expected.resize(96, 7);
  for (int rule = 0; rule < 5; ++rule) {
    PreparePicturesOptions options = any_rule(rule);
    options.fill = {7};
    prepare_pictures(
        {{pixels, {PictureSize{kSide, kSide}, 8 - kSide, -kSide / 2}}, {pixels, {{}, kFar, 0}}},
        batch, options);
    EXPECT_TRUE(holds(batch, expected, options.like == ResizeLike::OpenCV ? 1 : 0));
  }
}

TEST_P(Pictures, BadArgumentsAreNamedAndNothingIsWritten) {
  const Tensor good = random(U8, {5, 6, 3}, 0, 256),
               batch = of(Values(96, 9), U8, Dims{2, 3, 4, 4});
  auto refuses = [&](ErrorCode code, const char* words, const Picture& second,
                     const PreparePicturesOptions& options = {}) {
    return throws(code, words, [&] { prepare_pictures({{good}, second}, batch, options); });
  };
  auto viewed = [&](const void* data, const Dims& shape, const Dims& strides) {
    return Picture{{data, U8, shape, strides, device()}};
  };
  using enum ErrorCode;
  EXPECT_TRUE(
      throws(InvalidArgument, "list of pictures is empty", [&] { prepare_pictures({}, batch); }));
  EXPECT_TRUE(
      throws(ShapeMismatch, "(1, channels, height", [&] { prepare_pictures({{good}}, batch); }));
  EXPECT_TRUE(refuses(InvalidArgument, "picture 1 must not be empty", {empty(U8, {0, 6, 3})}));
  EXPECT_TRUE(
      refuses(TypeMismatch, "picture 1 must be uint8, got float32", {empty(F32, {5, 6, 3})}));
  EXPECT_TRUE(refuses(ShapeMismatch, "picture 1 must have the shape", {empty(U8, {5, 6})}));
  EXPECT_TRUE(refuses(ShapeMismatch, "picture 1 must have the batch's 3", {empty(U8, {3, 5, 6})}));
  EXPECT_TRUE(refuses(ShapeMismatch, "picture 1 must have the batch's 3", {empty(U8, {5, 6, 4})}));
  EXPECT_TRUE(refuses(InvalidArgument, "picture 1 has no channel 2", {empty(U8, {5, 6, 2})},
                      {.channels = {2, 1, 0}}));
  EXPECT_TRUE(refuses(DeviceMismatch, "picture 1 must be on",
                      {{good.data(), U8, {5, 6, 3}, Device::cuda(7)}}));
  EXPECT_TRUE(refuses(InvalidArgument, "picture 1 has a null pointer",
                      viewed(nullptr, {1, 1, 3}, {3, 3, 1})));
  EXPECT_TRUE(refuses(Overlap, "overlaps picture 1", viewed(batch.data(), {2, 2, 3}, {6, 3, 1})));
  EXPECT_TRUE(refuses(LimitExceeded, "picture 1 may have sides of",
                      viewed(good.data(), {1 << 21, 1, 3}, {0, 0, 1})));
  EXPECT_TRUE(refuses(LimitExceeded, "picture 1 may hold or span",
                      viewed(good.data(), {3, 1, 3}, {1 << 30, 0, 1})));
  EXPECT_TRUE(refuses(InvalidArgument, "picture 1, once resized,", {good, {PictureSize{4, -1}}}));
  EXPECT_TRUE(refuses(InvalidArgument, "OpenCV's mode must be bilinear or nearest, got bicubic",
                      {good}, {.like = ResizeLike::OpenCV}));
  EXPECT_TRUE(refuses(InvalidArgument, "got area", {good}, {.mode = InterpolationMode::Area}));
  EXPECT_TRUE(refuses(InvalidArgument, "fill must be a level", {good}, {.fill = {256}}));
  EXPECT_TRUE(refuses(InvalidArgument, "fill must have 1 or 3 values", {good}, {.fill = {1, 2}}));
  EXPECT_TRUE(refuses(TypeMismatch, "needs a float batch", {good}, {.mean = {0.5}}));
  EXPECT_TRUE(throws(InvalidArgument, "finite and not 0", [&] {
    prepare_pictures({{good}}, empty(F32, {1, 3, 4, 4}), {.stddev = {1e-60}});
  }));
  EXPECT_TRUE(refuses(InvalidArgument, "divide it by 255", {good}, {.mean = {123.7}}));
  EXPECT_TRUE(
      refuses(ShapeMismatch, "picture 1 must have 2 or 4 channels", {good, {}, false, true}));
  EXPECT_TRUE(refuses(InvalidArgument, "scale must be finite and positive", {good}, {.scale = 0}));
  EXPECT_TRUE(refuses(InvalidArgument, "got nearest-exact", {good}, {.mode = NearestExact}));
  EXPECT_TRUE(refuses(ShapeMismatch, "picture 1 has a canvas of [5, 4]",
                      {.pixels = good, .canvas = PictureSize{5, 4}}));
  EXPECT_TRUE(holds(batch, Values(96, 9)));
}

TEST_P(Pictures, PatchesThatDoNotFitAreNamed) {
  const Tensor good = random(U8, {4, 6, 3}, 0, 256),
               patches = of(Values(144, 9), U8, Dims{12, 3, 1, 2, 2});
  auto refuses = [&](ErrorCode code, const char* words, const PatchOrder& order) {
    return throws(code, words, [&] { prepare_patches({{good}, {good}}, patches, order); });
  };
  using enum ErrorCode;
  EXPECT_TRUE(refuses(InvalidArgument, "merge must be positive", {0}));
  EXPECT_TRUE(refuses(ShapeMismatch, "must come in squares of 9", {3}));
  EXPECT_TRUE(refuses(ShapeMismatch, "picture 1 takes 8 patches from 8 on, but there are 12", {2}));
  EXPECT_TRUE(refuses(InvalidArgument, "one for each of 2 pictures", {1, {0}}));
  EXPECT_TRUE(
      refuses(InvalidArgument, "picture 1 must start at a multiple of 1 from 6 on", {1, {0, 5}}));
  EXPECT_TRUE(throws(ShapeMismatch, "(patches, channels, repeats",
                     [&] { prepare_patches({{good}}, empty(U8, {6, 3, 2, 2})); }));
  EXPECT_TRUE(holds(patches, Values(144, 9)));
}

// Near a power of two, the largest weight may be that of any output.
TEST(TorchvisionsBits, AreThoseOfTheLargestWeight) {
  for (const InterpolationMode mode : {Linear, Cubic, Lanczos}) {
    const InterpolationMode named = mode == Linear ? Bilinear : mode == Cubic ? Bicubic : mode;
    for (int64_t outputs = 1; outputs < 150; outputs += 1 + outputs / 30) {
      for (int64_t inputs = 1; inputs < 4 * outputs + 40; ++inputs) {
        if (inputs == outputs) continue;
        ASSERT_EQ(
            detail::pictures::torchvision_bits(*detail::find_filter(mode, true), inputs, outputs),
            reference::torchvision_bits(named, inputs, outputs))
            << inputs << " to " << outputs;
      }
    }
  }
}

TEST_P(Pictures, ADryRunGivesEnoughScratchAndAGraphKeepsItsRecords) {
  if (device() == Device::cpu()) GTEST_SKIP() << "it is for CUDA";
  List list;
  for (int n = 0; n < 5; ++n) add_picture(list, {between(20, 300), between(20, 90), 3});
  const Tensor batch = empty(BF16, {5, 3, 32, 40});
  DryRun dry_run;
  prepare_pictures(list.pictures, batch, {}, {.dry_run = &dry_run});
  const support::Memory scratch(device(), dry_run.scratch_bytes);
  const support::Graph graph([&](void* stream) {
    prepare_pictures(list.pictures, batch, {},
                     {.stream = stream, .scratch = {scratch.data(), scratch.size()}});
  });
  for (int replay = 0; replay < 2; ++replay) {
    // Another call reuses the host memory that the first has freed.
    prepare_pictures(std::vector(5, list.pictures[replay]), batch);
    scratch.fill(std::byte{0xff});
    batch.read();
    graph.replay();
    EXPECT_TRUE(is_right(list, batch, {}));
  }
}

HALOKERN_ON_EVERY_BACKEND(Pictures);

}  // namespace
}  // namespace halokern::test
