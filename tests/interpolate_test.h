// What the tests of interpolate share.
#pragma once

#include <cmath>
#include <numeric>

#include "runtime/text.h"
#include "tests/backend_test.h"
#include "tests/reference/interpolate.h"

namespace halokern::test {

using enum DType;
using enum InterpolationMode;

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
  InterpolateOptions options;
  Layout input_layout = Layout::Contiguous, output_layout = input_layout;
};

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
        static_cast<int>(c.output_layout)));
    const bool is_float = c.type <= F64;
    const Tensor x = random(c.type, c.input, is_float ? -1 : 0,
                            is_float || c.type == Bool ? 1
                            : c.type == I8             ? 127
                                                       : 255,
                            c.input_layout);
    const Tensor y = empty(c.type, c.output, c.output_layout);
    interpolate(x, y, c.options);
    const Values xs = x.read();
    ASSERT_TRUE(matches(y, reference::interpolate(c.type, xs, c.input, c.output, c.options, false)))
        << "forward";
    if (!is_float) return;

    const Tensor g = random(c.type, c.output, -1, 1, c.output_layout),
                 dx = empty(c.type, c.input, c.input_layout);
    interpolate_backward(g, dx, c.options);
    const Values gs = g.read();
    ASSERT_TRUE(matches(dx, reference::interpolate(c.type, gs, c.input, c.output, c.options, true)))
        << "backward";
    // <F x, g> = <x, F' g>, up to the rounding of the two results.
    const Values ys = y.read(), dxs = dx.read();
    const double scale =
        std::sqrt(dot(ys, ys) * dot(gs, gs)) + std::sqrt(dot(xs, xs) * dot(dxs, dxs));
    ASSERT_NEAR(dot(ys, gs), dot(xs, dxs),
                (size_of(c.type) == 2 ? 1 : 64) * reference::ulp(c.type, 1) * (scale + 1));
  }
};

}  // namespace halokern::test
