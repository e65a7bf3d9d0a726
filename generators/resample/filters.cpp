#include "generators/resample/filters.h"

#include "generators/numerics/cubic.h"
#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

// A filter's shape, as a function of the distance d >= 0 from its centre. It is 0 from its radius.
using Shape = Expr (*)(const Expr& d);

// On a CPU, abs may be a comparison and a select.
Expr distance(const Expr& a, const Expr& b) { return max(a - b, b - a); }

Expr triangle(const Expr& d) { return select(d < 1, 1 - d, 0); }

Expr keys(const Expr& d, const Expr& a) {
  return select(d < 1, cubic::inner(d, a), d < 2, cubic::outer(d, a), 0);
}
Expr sharp_cubic(const Expr& d) { return keys(d, f64(cubic::kSharp)); }
Expr catmull_rom(const Expr& d) { return keys(d, f64(-0.5F)); }

Expr sinc(const Expr& d) {
  return select(d == 0, 1, math::sin_of_half_turns(d) / (d * math::constant(d, M_PI)));
}
Expr lanczos(const Expr& d) { return select(d < 3, sinc(d) * sinc(d / 3), 0); }

struct FilterRow : Filter {
  Shape shape;
  Expr (*family)(const Expr& d, const Expr& coefficient) = nullptr;  // in place of one shape
};

using Kind = Filter::Window;
using Mode = InterpolationMode;

// interpolate takes the first row of its mode that antialiases, or the first that does not.
constexpr std::array kFilters = {
    FilterRow{{"nearest", Mode::Nearest, Kind::Nearest, 0}, nullptr},
    FilterRow{{"area", Mode::Area, Kind::Area, 0}, nullptr},
    FilterRow{{"linear", Mode::Linear, Kind::Interpolating, 1}, triangle},
    FilterRow{{"cubic", Mode::Cubic, Kind::Interpolating, 2}, sharp_cubic},
    FilterRow{{"linear_antialias", Mode::Linear, Kind::Antialiasing, 1}, triangle},
    FilterRow{{"cubic_antialias", Mode::Cubic, Kind::Antialiasing, 2}, catmull_rom},
    FilterRow{{"lanczos", Mode::Lanczos, Kind::Antialiasing, 3}, lanczos},
    // Those of other conventions.
    FilterRow{{"nearest_float64", Mode::Nearest, Kind::Rounding, 0}, nullptr},
    FilterRow{{"linear_extended", Mode::Linear, Kind::Extending, 1}, triangle},
    FilterRow{{"keys_extended", Mode::Cubic, Kind::Extending, 2}, nullptr, keys},
    FilterRow{{"keys_antialias", Mode::Cubic, Kind::Antialiasing, 2}, nullptr, keys},
};

Window only(const Expr& index) {
  return {index, index + 1, [](const Expr&) { return f64(1); }};
}

// Its edges are exact fractions of the lengths, so it takes no other map than the plain one.
Window area(const AxisMap& map, const Expr& o) {
  Expr inputs = u64(map.inputs);
  Expr outputs = u64(map.outputs);
  Expr begin = i32(u64(o) * inputs / outputs);
  Expr end = i32((u64(o + 1) * inputs + outputs - 1) / outputs);
  return {begin, end, [=](const Expr&) { return 1 / f64(end - begin); }};
}

// 2 * radius taps around the position. A tap past the edge adds its weight to the edge.
Window interpolating(const FilterRow& row, const AxisMap& map, const Expr& o) {
  Expr source = map.position(o, 0.5F);  // from the centre of the first input
  Expr below = i32(floor(source));
  auto input_of = [=](int tap) { return clamp(below + tap, 0, map.inputs - 1); };
  auto weight = [=](const Expr& input) -> Expr {
    // For a triangle, that is the same as keeping the position inside.
    if (row.shape == triangle) {
      Expr at = f64(source), last = f64(map.inputs - 1);
      return triangle(abs(select(at<0, 0, at> last, last, at) - f64(input)));
    }
    // A CPU would have to widen the masks of an integer comparison.
    Expr sum = f64(0);
    for (int tap = 1 - row.radius; tap <= row.radius; ++tap)
      sum += select(f64(input_of(tap)) == f64(input), row.shape(distance(source, f64(below + tap))),
                    0);
    return sum;
  };
  return {input_of(1 - row.radius), input_of(row.radius) + 1, weight};
}

// The shape is stretched to cover every input when shrinking.
Window stretched(const FilterRow& row, const AxisMap& map, const Expr& o) {
  Expr centre = map.position(o);
  Expr low = centre - row.radius * map.stretch + 0.5F,
       high = centre + row.radius * map.stretch + 0.5F;
  auto weight = [=](const Expr& i) {
    // A division for each tap would take most of a table's time.
    Expr d = distance(f64(i) + 0.5F, centre) * (1 / map.stretch);
    return row.family != nullptr ? row.family(d, map.coefficient) : row.shape(d);
  };
  if (row.window == Kind::Antialiasing) {
    auto cut = [&](const Expr& edge) { return i32(clamp(edge, 0, f64(map.inputs))); };
    return {cut(low), cut(high), weight};
  }
  Expr begin = i32(floor(low)), end = i32(floor(high));
  return {clamp(begin, 0, map.inputs - 1), clamp(end, 1, map.inputs), weight, begin, end};
}

}  // namespace

std::vector<const Filter*> filters() {
  std::vector<const Filter*> all;
  all.reserve(kFilters.size());
  for (const FilterRow& row : kFilters) all.push_back(&row);
  return all;
}

Expr shape_of(const Filter& filter, const Expr& distance) {
  return static_cast<const FilterRow&>(filter).shape(distance);
}

Window window_of(const Filter& filter, const AxisMap& map, const Expr& o) {
  const auto& row = static_cast<const FilterRow&>(filter);
  const Window window = row.window == Kind::Nearest         ? only(map.nearest(o))
                        : row.window == Kind::Rounding      ? only(map.rounded(o))
                        : row.window == Kind::Area          ? area(map, o)
                        : row.window == Kind::Interpolating ? interpolating(row, map, o)
                                                            : stretched(row, map, o);
  auto unless_identity = [&](const Expr& value, const Expr& same) {
    return value.defined() ? select(map.is_identity, same, value) : value;
  };
  return {unless_identity(window.begin, o), unless_identity(window.end, o + 1),
          [=](const Expr& i) { return select(map.is_identity, 1, window.weight(i)); },
          unless_identity(window.outer_begin, o), unless_identity(window.outer_end, o + 1)};
}

}  // namespace halokern::gen
