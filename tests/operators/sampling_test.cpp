#include "kernels/sampling.h"

#include <cmath>
#include <cstring>

#include "tests/support/any_sampling.h"
#include "tests/support/backend_test.h"

namespace halokern::test::sampling {
namespace {

using enum DType;
using enum SamplingMode;
using enum PaddingMode;
using enum CoordinateSystem;
using Reference = reference::Sampling;
namespace kernels = detail::kernels;

constexpr std::array kFloatModes = {Bilinear, Nearest, Bicubic};
constexpr std::array kPaddings = {Zeros, Border, Reflection};

class Sampling : public BackendTest {
 protected:
  // Positions are multiples of 1/16, which every type holds and works with exactly. So ties and
  // kinks are frequent, and the bounds allow nothing for them.
  Reference drawn(DType type, const Dims& shape, const Dims& size,
                  const GridSampleOptions& options) {
    Reference s{type, shape, size, options, false, true};
    const bool has_labels = !detail::is_float(type);
    s.input = support::random_values(generator(), type, support::element_count(shape),
                                     has_labels ? -2 : -3, 3);
    const int64_t reach = options.coordinates == Normalized ? one_of(std::array{20, 90}) : 200;
    s.positions.resize(support::element_count(s.positions_shape()));
    for (double& each : s.positions)
      each = static_cast<double>(between(-reach / 2 - 10, reach)) / 16;
    return s;
  }
  Reference drawn_affine(DType type, const Dims& shape, const Dims& size,
                         const GridSampleOptions& options) {
    Reference s = drawn(type, shape, size, options);
    s.is_affine = true, s.is_exact = false;
    s.positions = support::random_values(generator(), F32,
                                         support::element_count(s.positions_shape()), -1, 1);
    return s;
  }
  GridSampleOptions any_options(SamplingMode mode) {
    return {mode, one_of(kPaddings), between(0, 1) == 1,
            one_of(std::array{Normalized, Pixels, Offsets})};
  }
  Values any_gradient(const Reference& s) {
    return support::random_values(generator(), s.type, support::element_count(s.output_shape()), -2,
                                  2);
  }

  struct Layouts {
    Layout input = Layout::Contiguous, output = input, positions = Layout::Contiguous;
    bool is_narrow = false;
  };
  // Gives the input's gradient.
  Values check(const Reference& s, const Layouts& layouts, const Values& g) {
    SCOPED_TRACE(detail::concat(s.type, " ", s.shape, " at ", s.size, ", mode ",
                                int(s.options.mode), ", padding ", int(s.options.padding_mode),
                                ", aligned ", int(s.options.align_corners), ", coordinates ",
                                int(s.options.coordinates)));
    const DType type = layouts.is_narrow ? s.type : detail::compute_type(s.type);
    const Tensor x(device(), s.type, s.shape, s.input, layouts.input);
    const Tensor positions(device(), type, s.positions_shape(), s.positions, layouts.positions);
    const Tensor y = empty(s.type, s.output_shape(), layouts.output);
    support::sample(s, x, positions, y);
    EXPECT_TRUE(matches(y, s.output()));
    if (!detail::is_float(s.type)) return {};

    const Tensor dx = empty(s.type, s.shape, layouts.input);
    const Tensor slopes = empty(type, s.positions_shape(), layouts.positions);
    y.write(g);
    support::sample_backward(s, y, x, positions, dx, slopes);
    const Reference::Gradients expected = s.gradients(g);
    EXPECT_TRUE(matches(dx, expected.input));
    EXPECT_TRUE(matches(slopes, expected.positions));
    return dx.read();
  }
  void check(const Reference& s, const Layouts& layouts) { check(s, layouts, any_gradient(s)); }
  void check(const Reference& s) { check(s, {}); }

  void check_each_form(DType type, SamplingMode mode, bool is_narrow) {
    for (const auto& [sides, size] :
         {std::pair<Dims, Dims>{{6, 9}, {5, 7}}, {{4, 5, 6}, {2, 3, 5}}}) {
      // The groups of 8, 3 and 1 channels; whole vectors; and a lone one.
      for (const auto& [channels, layout] : {std::pair{12, Layout::Contiguous},
                                             {40, Layout::ChannelsLast},
                                             {1, Layout::Contiguous}}) {
        Dims shape = {2, channels};
        for (const int64_t side : sides) shape.push_back(side);
        check(drawn(type, shape, size, any_options(mode)),
              {layout, layout, Layout::Contiguous, is_narrow});
        if (layout == Layout::ChannelsLast) {
          check(drawn(type, shape, size, any_options(mode)),
                {layout, Layout::Contiguous, Layout::Contiguous, is_narrow});
        }
      }
    }
  }
};

TEST_P(Sampling, EveryVariantMatchesTheReference) {
  auto sweep = [&](const auto& /*forced*/) {
    for (const DType type : kFloatTypes) {
      for (const SamplingMode mode : kFloatModes) {
        check_each_form(type, mode, /*is_narrow=*/false);
        if (size_of(type) == 2) check_each_form(type, mode, /*is_narrow=*/true);
        check(drawn_affine(type, {2, 3, 7, 9}, {11, 13}, {mode, one_of(kPaddings)}));
        check(drawn_affine(type, {2, 2, 5, 4, 6}, {3, 9, 5}, {mode, one_of(kPaddings), true}));
      }
    }
    for (const DType type : {U8, I16, I32, I64}) {
      for (const SamplingMode mode : {Nearest, Labels}) check_each_form(type, mode, false);
    }
  };
  cover({&kernels::sampling_forward, &kernels::sampling_labels, &kernels::sampling_slopes,
         &kernels::sampling_affine_sums, &kernels::sampling_scatter, &kernels::sampling_largest,
         &kernels::sampling_atomic_scatter, &kernels::sampling_tiled_scatter,
         &kernels::sampling_finish},
        sweep);
}

TEST_P(Sampling, DrawnShapesLayoutsAndOptions) {
  for (int trial = 0; trial < 300 && !HasFailure(); ++trial) {
    const int axes = trial % 3 == 0 ? 3 : 2;
    Dims shape = {between(1, 3), one_of(std::array{1, 2, 3, 5, 8, 17, 32})}, size;
    for (int axis = 0; axis < axes; ++axis) {
      shape.push_back(one_of(std::array{1, 2, 3, 4, 5, 11}));
      size.push_back(between(1, axes == 3 ? 5 : 12));
    }
    const bool has_labels = trial % 5 == 0, is_affine = trial % 7 == 0;
    GridSampleOptions options = any_options(has_labels ? Labels : one_of(kFloatModes));
    if (is_affine) options.coordinates = Normalized;
    const DType type = has_labels ? one_of(std::array{U8, I8, I16, I64}) : one_of(kFloatTypes);
    const Reference s =
        is_affine ? drawn_affine(type, shape, size, options) : drawn(type, shape, size, options);
    check(s, {one_of(kLayouts), one_of(kLayouts), one_of(kLayouts),
              !has_labels && !is_affine && trial % 2 == 0});
  }
}

TEST_P(Sampling, ListsThatEndJustPastATile) {
  for (const int64_t points : {15, 16, 17, 129, 257, 513, 519, 1025}) {
    for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast})
      check(
          drawn(F32, {2, 20, 9, 8}, {1, points}, any_options(points % 2 == 0 ? Bicubic : Bilinear)),
          {layout});
  }
}

TEST_P(Sampling, PositionsThatAreHugeOrNotFinite) {
  for (const SamplingMode mode : {Bilinear, Nearest, Bicubic, Labels}) {
    for (const PaddingMode padding : kPaddings) {
      for (const CoordinateSystem coordinates : {Normalized, Pixels}) {
        Reference s = drawn(mode == Labels ? I32 : F32, {1, 9, 5, 4}, {8, 9},
                            {mode, padding, mode == Nearest, coordinates});
        const std::array wild = {NAN, INFINITY, -INFINITY, 3e9F, -3e9F, 1e30F, -1e37F};
        for (size_t i = 0; i < s.positions.size(); i += 3) s.positions[i] = one_of(wild);
        s.is_exact = padding != Reflection;
        check(s);
      }
    }
  }
}

TEST_P(Sampling, WhatIsNotFiniteLiesOutside) {
  const Tensor x = of({1, 2, 3}, F32, Dims{1, 1, 1, 3}), y = empty(F32, {1, 1, 1, 4});
  const Tensor grid = of({NAN, 0, -INFINITY, 0, INFINITY, 0, 1, NAN}, F32, Dims{1, 1, 4, 2});
  for (const auto& [padding, expected] :
       {std::pair{Zeros, Values{0, 0, 0, 0}}, {Border, {1, 1, 3, 2}}, {Reflection, {1, 1, 1, 2}}}) {
    grid_sample(x, grid, y, {.padding_mode = padding, .coordinates = Pixels});
    EXPECT_TRUE(holds(y, expected));
  }
}

TEST_P(Sampling, AWholeIndexGivesItsVeryPixelEvenBesideANaN) {
  const Dims shape = {1, 2, 5, 7};
  Values values = support::random_values(generator(), F32, 70, -9, 9);
  values[8] = NAN, values[20] = INFINITY, values[69] = -INFINITY;
  const Tensor x = of(values, F32, shape), y = empty(F32, shape);
  const Tensor no_flow = of(Values(70, 0), F32, Dims{1, 5, 7, 2});
  for (const SamplingMode mode : kFloatModes) {
    for (const PaddingMode padding : kPaddings) {
      grid_sample(x, no_flow, y, {.mode = mode, .padding_mode = padding, .coordinates = Offsets});
      EXPECT_TRUE(same_bits(y.read(), values));
    }
  }
}

TEST_P(Sampling, NearestRoundsTiesToEven) {
  const Tensor x = of({10, 11, 12, 13}, F32, Dims{1, 1, 1, 4}), y = empty(F32, {1, 1, 1, 5});
  const Tensor grid = of({-0.5, 0, 0.5, 0, 1.5, 0, 2.5, 0, 3.5, 0}, F32, Dims{1, 1, 5, 2});
  grid_sample(x, grid, y, {.mode = Nearest, .coordinates = Pixels});
  EXPECT_TRUE(holds(y, {10, 10, 12, 12, 0}));
}

TEST_P(Sampling, OfEqualLabelsTheLowestWinsInEveryType) {
  const Tensor grid = of({0.5, 0}, F32, Dims{1, 1, 1, 2});
  for (const DType type : {U8, I8, U16, I16, U32, I32, U64, I64}) {
    const bool is_signed = name_of(type)[0] == 'i';
    const size_t bytes = size_of(type);
    // The first label has all its bits set, and the second is 1.
    const support::Memory memory(device(), 3 * bytes);
    memory.fill(std::byte{0xff});
    std::uint64_t label = 1;
    memory.write(bytes, &label, bytes);
    grid_sample({memory.data(), type, {1, 1, 1, 2}, device()}, grid,
                {memory.data() + 2 * bytes, type, {1, 1, 1, 1}, device()},
                {.mode = Labels, .coordinates = Pixels});
    memory.read(2 * bytes, &label, bytes);
    EXPECT_EQ(label, is_signed ? ~std::uint64_t{0} >> (64 - 8 * bytes) : 1) << name_of(type);
  }
}

TEST_P(Sampling, EveryPointInOnePixel) {
  for (const int64_t channels : {1, 8}) {
    Reference s = drawn(F32, {1, channels, 4, 4}, {150, 200}, {.coordinates = Pixels});
    std::ranges::fill(s.positions, 1.25);
    const Values g(channels * 30'000, 0.1F), found = check(s, {}, g);
    // A sum in float32 would have lost 1e-4 of itself.
    EXPECT_NEAR(found[5], 30'000 * 0.5625 * g[0], 3e-4);
  }
}

TEST_P(Sampling, AGradientThatIsNotFiniteReachesOnlyItsTaps) {
  for (const DType type : kFloatTypes) {
    for (const PaddingMode padding : {Zeros, Border}) {
      const Reference s = drawn(type, {2, 12, 6, 7}, {5, 4}, {Bilinear, padding});
      Values g = any_gradient(s);
      for (size_t i = 0; i < g.size(); i += 7)
        g[i] = one_of(std::array{NAN, INFINITY, INFINITY, -INFINITY, -INFINITY});
      for (const Layout layout : {Layout::Contiguous, Layout::ChannelsLast}) check(s, {layout}, g);
    }
  }
}

TEST_P(Sampling, EachImageHasItsOwnRangeOfGradients) {
  const Reference s = drawn(F32, {4, 9, 5, 5}, {6, 6}, {});
  Values g = any_gradient(s);
  for (size_t i = 0; i < g.size(); ++i)
    g[i] = static_cast<float>(g[i] * std::array{1e33, 1.0, 1e-33, 0.0}[i / (g.size() / 4)]);
  check(s, {}, g);
}

TEST_P(Sampling, GradientsHaveTheSameBitsOnEveryRunAndAnyThreads) {
  const Reference s = drawn_affine(F32, {3, 12, 8, 8}, {70, 60}, {Bilinear, Border});
  const Tensor x = of(s.input, F32, s.shape), theta = of(s.positions, F32, s.positions_shape());
  const Tensor g = of(any_gradient(s), F32, s.output_shape());
  auto gradients = [&](int threads) {
    const Tensor dx = empty(F32, s.shape), slopes = empty(F32, s.positions_shape());
    support::sample_backward(s, g, x, theta, dx, slopes, {.threads = threads});
    return std::pair(dx.read(), slopes.read());
  };
  const auto first = gradients(1);
  for (const int threads : {1, 2, 5}) EXPECT_EQ(gradients(threads), first);
}

// They are larger than a chunk of sums, or of points.
TEST_P(Sampling, InChunks) {
  check(drawn(F32, {2, 512, 3, 3}, {3, GetParam() == Target::cuda ? 2800 : 400},
              {.coordinates = Offsets}),
        {Layout::ChannelsLast, Layout::Contiguous});
  check(drawn(F32, {2, 17, 450, 450}, {5, 7}, {}));
  check(drawn_affine(F32, {2, 1, 9, 9}, {1025, 1031}, {}));
}

// On CUDA the first copies its input to channels last, in two chunks, and the second has its sums
// in several tiles.
TEST_P(Sampling, ListsOfScatteredPoints) {
  check(drawn(F32, {3, 128, 110, 100}, {2750, 1}, {}));
  check(drawn(BF16, {2, 3, 70, 130}, {1, 700}, {}));
}

TEST_P(Sampling, ScratchMemoryDoesNotGrowWithTheBatch) {
  auto bytes_for = [&](int64_t images) {
    const TensorView x(nullptr, BF16, {images, 64, 256, 448}, device());
    const TensorView theta(nullptr, F32, {images, 2, 3}, device());
    DryRun plan;
    warp_affine_backward(x, x, theta, x, theta, {}, {.dry_run = &plan});
    return plan.scratch_bytes;
  };
  EXPECT_EQ(bytes_for(1000), bytes_for(16));
  EXPECT_LE(bytes_for(1), 8 * 64 * 256 * 448);
}

TEST_P(Sampling, EmptyCallsHaveGradientsOfZeros) {
  check(drawn(F32, {0, 3, 4, 4}, {2, 2}, {}));
  check(drawn(F32, {2, 0, 4, 4}, {2, 2}, {}));
  check(drawn(F32, {2, 3, 4, 4}, {0, 2}, {}));
  check(drawn_affine(F64, {2, 3, 4, 4, 4}, {2, 0, 2}, {}));
}

TEST_P(Sampling, ErrorsNameTheirCause) {
  using enum ErrorCode;
  const Tensor x = empty(F32, {1, 2, 3, 3}), labels = empty(I16, x.shape()),
               y = empty(F32, x.shape());
  const Tensor grid = empty(F32, {1, 3, 3, 2});
  EXPECT_TRUE(throws(ShapeMismatch, "grid must have the shape [1, H, W, 2]",
                     [&] { grid_sample(x, empty(F32, {1, 2, 3, 3}), y); }));
  EXPECT_TRUE(throws(ShapeMismatch, "theta must have the shape [1, 2, 3]",
                     [&] { warp_affine(x, empty(F32, {1, 3, 3}), y); }));
  EXPECT_TRUE(throws(ShapeMismatch, "output must have the shape [1, 2, 3, 3]",
                     [&] { grid_sample(x, grid, empty(F32, {1, 2, 3, 4})); }));
  EXPECT_TRUE(
      throws(ShapeMismatch, "no pixels", [&] { grid_sample(empty(F32, {1, 2, 0, 3}), grid, y); }));
  EXPECT_TRUE(
      throws(TypeMismatch, "labels takes integers", [&] { grid_sample(x, grid, y, {Labels}); }));
  EXPECT_TRUE(
      throws(TypeMismatch, "labels or nearest", [&] { grid_sample(labels, grid, labels); }));
  EXPECT_TRUE(throws(TypeMismatch, "grid must be float32",
                     [&] { grid_sample(x, empty(F16, grid.shape()), y); }));
  EXPECT_TRUE(throws(Overlap, "output overlaps input", [&] { grid_sample(x, grid, x); }));

  DryRun plan;
  auto warp = [&](const Dims& from, const Dims& to) {
    warp_affine({nullptr, F32, from, device()}, {nullptr, F32, {1, 2, 3}, device()},
                {nullptr, F32, to, device()}, {}, {.dry_run = &plan});
  };
  EXPECT_TRUE(
      throws(LimitExceeded, "along an axis", [&] { warp({1, 1, 1, 1 << 25}, {1, 1, 1, 1}); }));
  EXPECT_TRUE(throws(LimitExceeded, "points in an image",
                     [&] { warp({1, 1, 1, 1}, {1, 1, 1 << 15, 1 << 14}); }));
  EXPECT_TRUE(throws(LimitExceeded, "elements in an image",
                     [&] { warp({1, 1 << 12, 1 << 10, 1 << 10}, {1, 1 << 12, 1, 1}); }));
}

HALOKERN_ON_EVERY_BACKEND(Sampling);

}  // namespace
}  // namespace halokern::test::sampling
