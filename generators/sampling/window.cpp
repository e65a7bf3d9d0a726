#include "generators/sampling/window.h"

#include "generators/numerics/cubic.h"
#include "generators/numerics/math.h"

namespace halokern::gen {

using namespace Halide;

// The table has the offset, the weights, a bit for each tap, and the slopes.
Window::Window(const Signature& signature, const Spec& spec, Use use, int alignment)
    : axes(spec.form.axes),
      taps(spec.form.taps),
      alignment(alignment),
      points(signature, spec),
      in(signature.group("window")) {
  Values all;
  for (int axis = 0; axis < axes; ++axis) {
    for (const Expr& each : position(axis)) all.push_back(each);
  }
  positions(points.point, points.image) = Tuple(all);
  const Tuple found = positions(points.point, points.image);

  Expr offset = 0, bits = 0;
  Values weights, slopes;
  for (int axis = 0; axis < axes; ++axis) {
    const Expr &x = found[2 * axis], &slope = found[2 * axis + 1];
    const Axis along = taps == 1   ? nearest(x, lengths[axis])
                       : taps == 2 ? linear(x, lengths[axis])
                                   : cubic(x, lengths[axis]);
    offset += along.start * strides[axis];
    for (int tap = 0; tap < taps; ++tap) {
      const Expr &is_tap = along.is_tap[tap], &weight = along.weights[tap];
      weights.push_back(use == Use::Blending ? select(is_tap, weight, 0) : weight);
      bits = bits | select(is_tap, 1 << (axis * taps + tap), 0);
      if (use == Use::Derivative) slopes.push_back(along.slopes[tap] * slope);
    }
  }
  // As a float's bits it has no bounds, to which Halide would clamp it at every use.
  Values row = {reinterpret<float>(offset)};
  row.insert(row.end(), weights.begin(), weights.end());
  if (use != Use::Blending) row.push_back(bits);
  row.insert(row.end(), slopes.begin(), slopes.end());
  table(points.point, points.image) = Tuple(row);
}

Values Window::position(int axis) const {
  const Type real = points.lattice.real;
  Expr aligns = points.lattice.align_corners, length = cast(real, lengths[axis]);
  // From the first edge to the last, which -1 and 1 stand for, and about which it reflects.
  Expr edge = cast(real, select(aligns, 0.0F, -0.5F)), span = select(aligns, length - 1, length);
  Expr scale = select(is_normalized, span * 0.5F, 1);
  Expr given = points.coordinates(points.point, points.image)[axis];
  Expr x =
      math::multiply_add(given + cast(real, is_normalized), scale, select(is_normalized, edge, 0));

  Expr period = 2 * span, turns = round((x - edge) * select(span > 0, 1 / period, 0));
  Expr near = math::multiply_add(turns, -period, x), is_before = near < edge;
  Expr forwards = select(is_before, 2 * edge - near, near), is_past = forwards > edge + span;
  Expr reflected = select(is_past, 2 * (edge + span) - forwards, forwards);
  x = select(reflects, reflected, x);

  // The cubic pads each tap and not the position. Past the margin nothing changes.
  Expr margin = cast(real, taps == 4 ? Expr(3) : select(pads_zeros, 2, 0));
  Expr low = 0 - margin, high = length - 1 + margin;
  Expr slope = select(reflects && is_before != is_past, -scale, scale);
  // A NaN lies before the input, and what cannot be reflected is on its first pixel.
  return {select(x > low, min(x, high), reflects, 0, low), select(x > low && x < high, slope, 0)};
}

Window::Axis Window::nearest(const Expr& x, const Expr& length) const {
  Expr index = cast<int>(round(x)), start = clamp(index, 0, length - 1);
  return {start, {math::constant(x, 1)}, {}, {start == index}};
}

// In a shifted window, the corner that lies outside has changed sides.
Window::Axis Window::linear(const Expr& x, const Expr& length) const {
  Expr below = floor(x), fraction = x - below, index = cast<int>(below);
  Expr start = clamp(index, 0, max(length - 2, 0)), is_whole = index == start;
  Expr rising = cast(x.type(), select(is_whole, 1, -1));
  return {start,
          {select(is_whole, 1 - fraction, fraction), select(is_whole, fraction, 1 - fraction)},
          {-rising, rising},
          {is_whole || index == -1, (is_whole || index == start + 1) && length > 1}};
}

Window::Axis Window::cubic(const Expr& x, const Expr& length) const {
  Expr below = floor(x), t = x - below, first = cast<int>(below) - 1, last = length - 1;
  Expr a = math::constant(x, cubic::kSharp), zero = math::constant(x, 0);
  const Values weights = {cubic::outer(t + 1, a), cubic::inner(t, a), cubic::inner(1 - t, a),
                          cubic::outer(2 - t, a)};
  const Values slopes = {cubic::outer_slope(t + 1, a), cubic::inner_slope(t, a),
                         -cubic::inner_slope(1 - t, a), -cubic::outer_slope(2 - t, a)};

  Axis axis{clamp(first, 0, max(length - 4, 0)), Values(4, zero), Values(4, zero),
            Values(4, Internal::const_false())};
  Expr repeats_edge = cast<int>(!points.lattice.align_corners);
  for (int k = 0; k < 4; ++k) {
    Expr index = first + k, mirrored = min(index, 2 * last + repeats_edge - index);
    mirrored = max(mirrored, -repeats_edge - mirrored);
    index = select(pads_zeros, index, clamp(select(reflects, mirrored, index), 0, last));
    for (int tap = 0; tap < 4; ++tap) {
      Expr lands = index - axis.start == tap && tap <= last;
      axis.weights[tap] += select(lands, weights[k], zero);
      axis.slopes[tap] += select(lands, slopes[k], zero);
      axis.is_tap[tap] = axis.is_tap[tap] || lands;
    }
  }
  return axis;
}

// A window that is longer than its axis repeats the last pixel.
Expr Window::offset(const Values& corner, const Expr& point, const Expr& image) const {
  Expr first = unsafe_promise_clamped(reinterpret<int>(table(point, image)[0]), -reach, reach),
       step = 0;
  for (int axis = 0; axis < axes && taps > 1; ++axis) {
    Expr last = lengths[axis] - 1, stride = strides[axis];
    if (axis == 0 && alignment == 1) {
      last = select(is_contiguous, taps - 1, last);
      stride = select(is_contiguous, 1, stride);
    }
    step += min(corner[axis], last) * stride;
  }
  return (first + step) * alignment;
}

Expr Window::weight(int axis, int tap, const Expr& point, const Expr& image) const {
  return table(point, image)[1 + axis * taps + tap];
}

Expr Window::slope(int axis, int tap, const Expr& point, const Expr& image) const {
  return table(point, image)[2 + (axes + axis) * taps + tap];
}

Expr Window::is_tap(const Values& corner, const Expr& point, const Expr& image) const {
  Expr wanted = 0;
  for (int axis = 0; axis < axes; ++axis) wanted = wanted | Expr(1) << (corner[axis] + axis * taps);
  return (table(point, image)[1 + axes * taps] & wanted) == wanted;
}

Expr Window::weight(const Corner& corner, const Expr& point, const Expr& image) const {
  Expr product = weight(axes - 1, corner[axes - 1], point, image);
  for (int axis = axes - 2; axis >= 0; --axis) product *= weight(axis, corner[axis], point, image);
  return product;
}

std::vector<Window::Corner> Window::corners() const {
  std::vector<Corner> all(side(0) * side(1) * side(2));
  for (int i = 0; i < static_cast<int>(all.size()); ++i)
    all[i] = {i % taps, i / taps % taps, i / taps / taps};
  return all;
}

Expr Window::reduce(const std::function<Expr(const Corner&)>& value,
                    const std::function<Expr(int, const Values&)>& join) const {
  Values level;
  for (const Corner& corner : corners()) level.push_back(value(corner));
  for (int axis = 0; axis < axes; ++axis) {
    Values joined;
    for (auto row = level.begin(); row != level.end(); row += taps)
      joined.push_back(join(axis, {row, row + taps}));
    level = std::move(joined);
  }
  return level.front();
}

}  // namespace halokern::gen
