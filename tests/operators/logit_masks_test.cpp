// interpolate_threshold and interpolate_argmax with via, crop, boxes, packing and scores.
#include "tests/operators/logits_test.h"

namespace halokern::test {
namespace {

// The logits by way of a detour, in float64.
struct Detoured {
  Tensor x;
  Dims via, crop;
  reference::EnlargedLogits z;
};

Values cropped(const Values& values, const Dims& shape, const Dims& crop, Dims& kept) {
  Dims strides = contiguous_strides(shape);
  int64_t origin = 0;
  kept = shape;
  for (int axis = 0; axis < crop.size() / 2; ++axis) {
    origin += crop[2 * axis] * strides[2 + axis];
    kept[2 + axis] = crop[2 * axis + 1] - crop[2 * axis];
  }
  Values part;
  for (const int64_t offset : support::byte_offsets(U8, kept, strides, origin))
    part.push_back(values[offset]);
  return part;
}

class LogitMasks : public LogitsTest {
 protected:
  Detoured draw_detour(DType type, bool must_detour) {
    const Logits plain = draw(type);
    const int64_t kind = plain.resize.window.empty() ? between(must_detour ? 1 : 0, 4) : 0;
    Dims middle = plain.x.shape(), via, crop, kept;
    for (int axis = 2; axis < middle.size() && kind > 0; ++axis) {
      const int64_t length = middle[axis];
      if (kind > 1) {
        middle[axis] = one_of(std::array{2 * length, between(length, 3 * length),
                                         between(length, 3 * length), between(1, length)});
        via.push_back(middle[axis]);
      }
      if (kind == 2) continue;
      crop.push_back(between(0, 1) * between(0, middle[axis] - 1));
      crop.push_back(between(crop[crop.size() - 1] + 1, middle[axis]));
    }
    if (kind == 0) return {plain.x, {}, {}, plain};
    const reference::EnlargedLogits first(type, plain.x.read(), plain.x.shape(), middle,
                                          plain.resize);
    const Values part = cropped(first.z, middle, crop, kept);
    reference::EnlargedLogits second(type, part, kept, plain.shape, plain.resize);
    second.error += first.error;
    return {plain.x, via, crop, second};
  }

  // Some are empty, inverted, far outside or not numbers.
  Tensor draw_boxes(const Dims& shape) {
    Values edges;
    for (int64_t i = 0; i < 4 * shape[0] * shape[1]; ++i) {
      const int64_t length = shape[3 - i % 2], lean = i % 4 < 2 ? 0 : length / 2;
      const auto usual = static_cast<double>(between(-8, 3 * length) + 4 * lean) / 4;
      edges.push_back(between(0, 9) > 0 ? usual
                                        : one_of(Values{-HUGE_VAL, HUGE_VAL, NAN, -3e9, 1e30, 0}));
    }
    return {device(), one_of(kFloatTypes), {shape[0], shape[1], 4}, edges, any_layout()};
  }

  void check_masks(const Detoured& in, bool packs) {
    const Dims& shape = in.z.shape;
    const int last = shape.size() - 1;
    const int64_t width = shape[last], bytes = packs ? (width + 7) / 8 : width;
    InterpolateThresholdOptions options{in.z.resize, 0.5, in.via, in.crop, {}, packs ? width : 0};
    const std::optional<Tensor> boxes =
        last == 3 && between(0, 1) == 0 ? std::optional(draw_boxes(shape)) : std::nullopt;
    if (boxes) options.boxes = *boxes;
    Dims stored = shape;
    stored[last] = bytes;
    const Tensor mask = empty(packs ? U8 : Bool, stored, any_layout());
    interpolate_threshold(in.x, mask, options);

    const Values found = mask.read(), edges = boxes ? boxes->read() : Values();
    for (int64_t row = 0; row < std::ssize(found) / bytes; ++row) {
      for (int64_t x = 0; x < (packs ? 8 * bytes : width); ++x) {
        const auto byte = static_cast<int>(found[row * bytes + (packs ? x / 8 : x)]);
        bool is_inside = x < width;
        if (boxes) {
          const double* box = &edges[row / shape[2] * 4];
          const auto across = static_cast<double>(x), down = static_cast<double>(row % shape[2]);
          is_inside &= box[0] <= across && across < box[2] && box[1] <= down && down < box[3];
        }
        const double z = is_inside ? in.z.z[row * width + x] : -HUGE_VAL;
        if (std::abs(z - 0.5) <= in.z.error) continue;
        ASSERT_EQ(packs ? byte >> (7 - x % 8) & 1 : byte, z > 0.5 ? 1 : 0) << row << ", " << x;
      }
    }
  }

  void check_winners(const Detoured& in, DType label_type, bool has_scores) {
    const reference::EnlargedLogits& z = in.z;
    const Tensor scores =
        random(detail::compute_type(z.type), {z.shape[0], z.classes}, -0.25, 1, any_pixel_layout());
    InterpolateArgmaxOptions options{z.resize, in.via, in.crop};
    if (has_scores) options.scores = scores;
    const Tensor labels = empty(label_type, z.pixel_shape, any_pixel_layout()),
                 maxima = empty(z.type, z.pixel_shape, any_pixel_layout());
    interpolate_argmax(in.x, labels, maxima, options);

    const Values found = labels.read(), factors = scores.read();
    const double error = z.error + (has_scores ? 8 * reference::epsilon(z.type) : 0);
    auto value = [&](int64_t p, int64_t c) {
      return has_scores ? factors[p / z.area * z.classes + c] / (1 + std::exp(-z.at(p, c)))
                        : z.at(p, c);
    };
    std::vector<Expected> largest;
    for (int64_t p = 0; p < z.pixel_count(); ++p) {
      largest.push_back({-HUGE_VAL, error});
      for (int64_t c = 0; c < z.classes; ++c)
        largest[p].value = std::max(largest[p].value, value(p, c));
      ASSERT_TRUE(found[p] >= 0 && found[p] < static_cast<double>(z.classes));
      ASSERT_GE(value(p, static_cast<int64_t>(found[p])), largest[p].value - 2 * error);
    }
    ASSERT_TRUE(matches(maxima, largest));
  }

  void check_detours(const std::vector<const detail::Kernel*>& kernels, int count,
                     const std::function<void(const Detoured&, int round)>& check) {
    cover(kernels, [&](const auto& /*forced*/) {
      for (int i = 0; i < count && !HasFailure(); ++i) {
        const Detoured in = draw_detour(kFloatTypes[i % 4], /*must_detour=*/i % 3 > 0);
        SCOPED_TRACE(detail::concat(i, ": ", in.z.type, " ", in.x.shape(), " via ", in.via, " and ",
                                    in.crop, " to ", in.z.shape));
        detail::Overrides overrides = *detail::ScopedOverrides::current();
        if (between(0, 5) == 0) overrides.plan = "strided";
        const detail::ScopedOverrides scope(overrides);
        check(in, i / 4);
      }
    });
  }
};

TEST_P(LogitMasks, RandomMasksAgreeWithFloat64) {
  check_detours(
      {&kernels::logits_masks, &kernels::logits_packed_masks, &kernels::logits_composition}, 480,
      [&](const Detoured& in, int round) { check_masks(in, round % 2 == 0); });
}

TEST_P(LogitMasks, RandomWinnersAgreeWithFloat64) {
  check_detours({&kernels::logits_winners, &kernels::logits_scored_argmax}, 960,
                [&](const Detoured& in, int round) {
                  check_winners(in, kLabelTypes[round % 4], between(0, 2) > 0);
                });
}

// Items then take several blocks each, and a row several warps.
TEST_P(LogitMasks, LargePlanesAgreeWithFloat64) {
  for (int round = 0; round < 8; ++round) {
    const Logits in = draw(F32, {1, 3, 20, 30}, {1, 3, 150, 555}, {}, Layout::Contiguous);
    check_masks({in.x, {}, {0, 20, 0, 30}, in}, round % 2 == 0);
  }
}

TEST_P(LogitMasks, TiesGoToTheLowestClassAndTheFirstNanWins) {
  const Tensor x = of({0, 0, 1, 0, NAN, 1, 0, NAN, 2}, F32, Dims{1, 3, 3}),
               labels = empty(I64, {1, 3});
  interpolate_argmax(x, labels, {}, {.scores = of({1, 1, 0.5}, F32, Dims{1, 3})});
  EXPECT_TRUE(holds(labels, {0, 1, 0}));
}

// The four taps of an output then lie half the input apart.
TEST_P(LogitMasks, ADetourThatShrinksSteeplyCostsOnlyItsTaps) {
  constexpr int64_t kLong = 1 << 20;
  Values values(kLong, -1);
  std::fill_n(values.begin(), kLong / 2, 1);
  const Tensor mask = empty(Bool, {1, 1, kLong});
  const InterpolateThresholdOptions options{.via = {2}};
  interpolate_threshold(of(values, F32, Dims{1, 1, kLong}), mask, options);
  std::ranges::replace(values, -1, 0);
  EXPECT_TRUE(holds(mask, values));
}

TEST_P(LogitMasks, ScratchMemoryHoldsOnlyTables) {
  const ConstTensorView x(nullptr, F32, {1, 5000, 256, 256}, device());
  const TensorView mask(nullptr, Bool, {1, 5000, 1500, 2250}, device());
  DryRun dry_run;
  interpolate_threshold(x, mask, {.via = {1024, 1024}, .crop = {0, 683, 0, 1024}},
                        {.dry_run = &dry_run});
  EXPECT_LT(dry_run.scratch_bytes, 300'000);
}

TEST_P(LogitMasks, BadArgumentsAreNamedAndNothingIsWritten) {
  const Tensor x = random(F32, {1, 2, 4, 4}, -1, 1),
               mask = of(Values(72, 1), Bool, Dims{1, 2, 6, 6}), bytes = empty(U8, {1, 2, 6, 1});
  auto refuses = [&](ErrorCode code, const char* words, const InterpolateThresholdOptions& o) {
    return throws(code, words, [&] { interpolate_threshold(x, o.packed_width ? bytes : mask, o); });
  };
  using enum ErrorCode;
  EXPECT_TRUE(refuses(InvalidArgument, "via must have a size for each of the 2", {.via = {8}}));
  EXPECT_TRUE(refuses(InvalidArgument, "via must be positive", {.via = {8, 0}}));
  EXPECT_TRUE(refuses(LimitExceeded, "via may have sizes of", {.via = {8, int64_t{1} << 40}}));
  EXPECT_TRUE(refuses(InvalidArgument, "crop must have a start and a stop", {.crop = {0, 1}}));
  EXPECT_TRUE(refuses(InvalidArgument, "stop <= 8 on spatial axis 1, got (0, 9)",
                      {.via = {9, 8}, .crop = {0, 9, 0, 9}}));
  EXPECT_TRUE(refuses(InvalidArgument, "got (2, 2)", {.crop = {2, 2, 0, 4}}));
  EXPECT_TRUE(refuses(InvalidArgument, "window goes with neither",
                      {.resize = {.window = {{0, 1}, {0, 1}}}, .via = {8, 8}}));
  EXPECT_TRUE(refuses(ShapeMismatch, "boxes must have the shape", {.boxes = empty(F32, {2, 4})}));
  EXPECT_TRUE(refuses(TypeMismatch, "boxes", {.boxes = empty(I64, {1, 2, 4})}));
  EXPECT_TRUE(refuses(ShapeMismatch, "rows of 2 bytes for 9 pixels", {.packed_width = 9}));
  EXPECT_TRUE(refuses(InvalidArgument, "must not be negative", {.packed_width = -1}));
  EXPECT_TRUE(throws(ShapeMismatch, "scores must have the shape", [&] {
    interpolate_argmax(x, empty(U8, {1, 6, 6}), {}, {.scores = empty(F32, {2})});
  }));
  EXPECT_TRUE(holds(mask, Values(72, 1)));
}

HALOKERN_ON_EVERY_BACKEND(LogitMasks);

}  // namespace
}  // namespace halokern::test
