#include "generators/resample/filters.h"

#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

// A filter's shape, as a function of the distance d >= 0 from its centre.
using Shape = Expr (*)(const Expr& d);

Expr triangle(const Expr& d) { return select(d < 1, 1 - d, 0); }

Expr keys(const Expr& d, float a) {
  return select(d < 1, ((a + 2) * d - (a + 3)) * d * d + 1,  //
                d < 2, (((d - 5) * d + 8) * d - 4) * a, 0);
}
Expr sharp_cubic(const Expr& d) { return keys(d, -0.75F); }
Expr catmull_rom(const Expr& d) { return keys(d, -0.5F); }

Expr sinc(const Expr& d) {
  Expr angle = d * math::constant(d, M_PI);
  return select(d == 0, 1, sin(angle) / angle);
}
Expr lanczos(const Expr& d) { return select(d < 3, sinc(d) * sinc(d / 3), 0); }

Filter nearest(float offset) {
  return {[=](const Axis& axis, const Expr& o) {
    Expr index = nearest_index(o, offset, f32(axis.step), axis.inputs);
    return Window{index, index + 1, [](const Expr&) { return f64(1); }};
  }};
}

Window area(const Axis& axis, const Expr& o) {
  Expr inputs = u64(axis.inputs);
  Expr outputs = u64(axis.outputs);
  Expr begin = i32(u64(o) * inputs / outputs);
  Expr end = i32((u64(o + 1) * inputs + outputs - 1) / outputs);
  return {begin, end, [=](const Expr&) { return 1 / f64(end - begin); }};
}

// 2 * radius taps around the source position. A tap past the edge adds its weight to the edge.
Filter interpolating(Shape shape, int radius) {
  return {[=](const Axis& axis, const Expr& o) {
    Expr source = select(axis.align_corners, axis.step * o, axis.step * (f64(o) + 0.5F) - 0.5F);
    Expr below = i32(floor(source));
    auto input_of = [=](int tap) { return clamp(below + tap, 0, axis.inputs - 1); };
    auto weight = [=](const Expr& input) {
      Expr sum = f64(0);
      for (int tap = 1 - radius; tap <= radius; ++tap) {
        sum += select(input_of(tap) == input, shape(abs(source - (below + tap))), 0);
      }
      return sum;
    };
    return Window{input_of(1 - radius), input_of(radius) + 1, weight};
  }};
}

// The shape is stretched to cover every input when shrinking, and is cut off at the edges.
Filter antialiasing(Shape shape) {
  auto window = [=](const Axis& axis, const Expr& o) {
    Expr stretch = max(axis.step, 1);
    Expr centre = axis.step * (f64(o) + 0.5F);
    auto cut = [&](const Expr& edge) { return i32(clamp(edge + 0.5F, 0, f64(axis.inputs))); };
    return Window{cut(centre - axis.radius * stretch), cut(centre + axis.radius * stretch),
                  [=](const Expr& i) { return shape(abs((f64(i) + 0.5F - centre) / stretch)); }};
  };
  return {window, true};
}

}  // namespace

const Filter& filter_named(const std::string& name) {
  static const std::map<std::string, Filter> filters = {
      {"nearest", nearest(0)},
      {"nearest_exact", nearest(0.5F)},
      {"area", {area}},
      {"linear", interpolating(triangle, 1)},
      {"cubic", interpolating(sharp_cubic, 2)},
      {"linear_antialias", antialiasing(triangle)},
      {"cubic_antialias", antialiasing(catmull_rom)},
      {"lanczos", antialiasing(lanczos)},
  };
  return filters.at(name);
}

Expr nearest_index(const Expr& o, const Expr& offset, const Expr& step, const Expr& inputs) {
  return min(i32((f32(o) + offset) * step), inputs - 1);
}

}  // namespace halokern::gen
