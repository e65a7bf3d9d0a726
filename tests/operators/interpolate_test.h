// What the tests of interpolate share.
#pragma once

#include <cmath>
#include <numeric>

#include "runtime/core/text.h"
#include "tests/reference/interpolate.h"
#include "tests/support/backend_test.h"

namespace halokern::test {

using enum DType;
using enum InterpolationMode;
using detail::Overrides, detail::ScopedOverrides, detail::Verdict;
using Plans = std::set<std::string_view>;

inline const std::vector<InterpolateOptions> kModes = {{Nearest},
                                                       {NearestExact},
                                                       {Area},
                                                       {Linear},
                                                       {Linear, true},
                                                       {Cubic},
                                                       {Cubic, true},
                                                       {Linear, false, true},
                                                       {Linear, true, true},
                                                       {Cubic, false, true},
                                                       {Cubic, true, true},
                                                       {Lanczos, false, true}};

struct Case {
  DType type;
  Dims input, output;
  InterpolateOptions options = {};
  Layout input_layout = Layout::Contiguous, output_layout = input_layout;
  std::optional<OnnxResizeOptions> onnx = {};  // in place of `options`

  void run(const ConstTensorView& source, const TensorView& target, bool backward,
           const Context& context = {}) const {
    onnx ? (backward ? onnx_resize_backward : onnx_resize)(source, target, *onnx, context)
         : (backward ? interpolate_backward : interpolate)(source, target, options, context);
  }
  std::vector<Expected> expected(const Values& source, bool backward) const {
    return onnx ? reference::onnx_resize(type, source, input, output, *onnx, backward)
                : reference::interpolate(type, source, input, output, options, backward);
  }
};

inline std::string convention_of(const Case& c) {
  using detail::concat;
  std::string text;
  for (const InterpolationMode mode : c.options.modes)
    text += concat(" mode ", static_cast<int>(mode));
  for (const Interval& part : c.options.window)
    text += concat(" from ", part.start, " to ", part.stop);
  if (!c.onnx) return text;
  const OnnxResizeOptions& o = *c.onnx;
  for (const double x : o.roi) text += concat(" roi ", x);
  for (const double x : o.scales) text += concat(" scale ", x);
  return concat(text, " sizes ", o.sizes, " axes ", o.axes, " ", o.mode, " ",
                o.coordinate_transformation_mode, " ", o.nearest_mode, " ",
                o.keep_aspect_ratio_policy, " antialias ", o.antialias, " excludes ",
                o.exclude_outside);
}

inline double dot(const Values& a, const Values& b) {
  return static_cast<double>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0L));
}

class InterpolateTest : public BackendTest {
 protected:
  void check(const Case& c) {
    SCOPED_TRACE(detail::concat(
        c.type, " ", c.input, " to ", c.output, " mode ", static_cast<int>(c.options.mode),
        " corners ", c.options.align_corners, " antialias ", c.options.antialias, " factors ",
        c.options.scale_factor.size(), " layouts ", static_cast<int>(c.input_layout), " ",
        static_cast<int>(c.output_layout), convention_of(c)));
    const bool is_float = c.type <= F64;
    const Tensor x = random(c.type, c.input, is_float ? -1 : 0,
                            is_float || c.type == Bool ? 1
                            : c.type == I8             ? 127
                                                       : 255,
                            c.input_layout);
    const Tensor y = empty(c.type, c.output, c.output_layout);
    c.run(x, y, /*backward=*/false);
    const Values xs = x.read();
    ASSERT_TRUE(matches(y, c.expected(xs, /*backward=*/false))) << "forward";
    if (!is_float) return;

    const Tensor g = random(c.type, c.output, -1, 1, c.output_layout),
                 dx = empty(c.type, c.input, c.input_layout);
    c.run(g, dx, /*backward=*/true);
    const Values gs = g.read();
    ASSERT_TRUE(matches(dx, c.expected(gs, /*backward=*/true))) << "backward";
    // <F x, g> = <x, F' g>, up to the rounding of the two results, and less what F gives for 0.
    Values ys = y.read();
    const Values dxs = dx.read();
    if (c.onnx)
      std::ranges::replace(ys, reference::rounded(c.type, c.onnx->extrapolation_value), 0);
    const double scale =
        std::sqrt(dot(ys, ys) * dot(gs, gs)) + std::sqrt(dot(xs, xs) * dot(dxs, dxs));
    ASSERT_NEAR(dot(ys, gs), dot(xs, dxs),
                (size_of(c.type) == 2 ? 1 : 64) * reference::ulp(c.type, 1) * (scale + 1));
  }

  Overrides on_this_backend() const {
    Overrides overrides;
    overrides.best_cpu_target = GetParam();
    return overrides;
  }

  // Runs the forward and the backward, and gives the plans with `quality` in either.
  Plans plans_of(const Case& c, bool Verdict::*quality, Overrides overrides) {
    Plans plans;
    overrides.on_verdict = [&](const Verdict& verdict) {
      if (verdict.*quality) plans.insert(verdict.plan);
    };
    const ScopedOverrides scope(overrides);
    check(c);
    return plans;
  }

  // Takes `plan` wherever it applies, under the overrides that are in force.
  // The rates choose between a plan's forms, and must not decide what is tested.
  void in_each_form_of(std::string_view plan, const std::function<void()>& work) {
    Overrides overrides = ScopedOverrides::current() ? *ScopedOverrides::current() : Overrides();
    overrides.plan = plan;
    const bool has_two = (plan == "expand" || plan == "shrink") &&
                         (GetParam() == Target::avx2 || GetParam() == Target::avx512);
    for (int form = 0; form < (has_two ? 2 : 1); ++form) {
      if (has_two) overrides.transposes = form == 0;
      const ScopedOverrides scope(overrides);
      work();
    }
  }

  void check_by(std::string_view plan, const Case& c) {
    in_each_form_of(plan, [&] { check(c); });
  }

  // Forces each plan that applies, and gives them.
  Plans check_every_plan(const Case& c) {
    Plans plans = plans_of(c, &Verdict::applies, on_this_backend());
    for (const std::string_view plan : plans) {
      SCOPED_TRACE(plan);
      Overrides overrides = on_this_backend();
      overrides.plan = plan;
      overrides.transposes = between(0, 1) == 1;
      EXPECT_TRUE(plans_of(c, &Verdict::is_taken, overrides).contains(plan));
    }
    return plans;
  }

  Case draw() {
    const int64_t axes = one_of(std::array{1, 2, 2, 2, 3}), factor = one_of(std::array{0, 0, 2, 4});
    const int64_t channels = one_of(std::array{1, 2, 3, 4, 6, 16, 17, 32, 40});
    const int64_t unit = one_of(std::array{1, 4}), longest = axes == 3 ? 5 : 12;
    Dims small = {between(1, 2), channels}, large = small;
    for (int axis = 0; axis < axes; ++axis) {
      const int64_t step = axis == axes - 1 ? unit : 1, length = between(1, longest);
      small.push_back(length * step);
      large.push_back((factor > 0 ? length * factor : between(1, 3 * longest)) * step);
    }
    if (between(0, 2) == 0) std::swap(small, large);
    auto layout = [&] {
      return between(0, 3) == 0 ? one_of(kLayouts)
                                : one_of(std::array{Layout::Contiguous, Layout::ChannelsLast});
    };
    const Layout from = layout();
    return {one_of(std::array{F16, BF16, F32, F32, F64, U8}),
            small,
            large,
            between(0, 2) == 0 ? InterpolateOptions{Linear} : one_of(kModes),
            from,
            between(0, 3) == 0 ? layout() : from};
  }
};

}  // namespace halokern::test
