#include "tests/reference/sampling.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace halokern::reference {
namespace {

constexpr double kAnything = INFINITY;

int64_t count_of(const Dims& dims, int first = 0) {
  return std::accumulate(dims.begin() + first, dims.end(), int64_t{1}, std::multiplies<>());
}

// Its index is -1 outside the input.
struct SampledTap {
  int64_t index;
  double weight, slope;
};

// One point along one axis. `doubt` bounds the error of its position, in pixels.
struct AxisTaps {
  std::vector<SampledTap> taps;
  double scale, doubt;
  bool may_jump;
};

SampledTap keys_tap(int64_t index, double from_tap) {
  const double d = std::abs(from_tap), sign = from_tap < 0 ? -1 : 1;
  if (d <= 1) return {index, 1.25 * d * d * d - 2.25 * d * d + 1, sign * (3.75 * d * d - 4.5 * d)};
  return {index, -0.75 * (d - 1) * (d - 2) * (d - 2), sign * -0.75 * (d - 2) * (3 * d - 4)};
}

class PaddedAxis {
 public:
  PaddedAxis(const GridSampleOptions& options, int64_t length)
      : o_(options), length_(static_cast<double>(length)) {}

  AxisTaps line(double coordinate, double error, double epsilon) const {
    const bool is_normalized = o_.coordinates == CoordinateSystem::Normalized;
    const double scale = is_normalized ? span() / 2 : 1;
    double x = is_normalized ? (coordinate + 1) * scale + edge() : coordinate;
    double doubt = error * scale + 4 * epsilon * (std::abs(x) + length_);
    if (std::isnan(x) || (std::isinf(x) && reflects())) x = -kAnything;
    if (std::isinf(x) || (!reflects() && std::abs(x) - doubt > length_ + 8)) {
      x = std::copysign(length_ + 8, x);
      return {taps(reflects() ? 0 : x, 0), scale, 0, false};
    }
    const double from_a_jump =
        std::abs(std::remainder(x + (o_.mode == SamplingMode::Nearest ? 0.5 : 0), 1));
    return {taps(x, scale), scale, doubt, doubt > 0 && from_a_jump <= doubt};
  }

 private:
  bool reflects() const { return o_.padding_mode == PaddingMode::Reflection; }
  double edge() const { return o_.align_corners ? 0 : -0.5; }
  double span() const { return length_ - 1 - 2 * edge(); }

  // The position after the padding, and its slope.
  std::pair<double, double> padded(double x) const {
    if (o_.padding_mode == PaddingMode::Zeros) return {x, 1};
    double slope = 1;
    if (reflects() && span() > 0) {
      const double within = std::remainder(x - edge(), 2 * span());
      x = edge() + std::abs(within), slope = std::copysign(1, within);
    }
    return {std::clamp(x, 0.0, length_ - 1), x > 0 && x < length_ - 1 ? slope : 0};
  }
  int64_t inside(double index) const {
    return index >= 0 && index < length_ ? static_cast<int64_t>(index) : -1;
  }

  std::vector<SampledTap> taps(double x, double scale) const {
    if (o_.mode == SamplingMode::Bicubic) {
      // A reflected position has the same weights. If it is whole, it has its own taps of weight 0.
      double direction = 1;
      if (reflects() && span() > 0) {
        const double within = std::remainder(x - edge(), 2 * span());
        x = edge() + std::abs(within), direction = std::copysign(1, within);
      }
      std::vector<SampledTap> all;
      for (const double step : {-1, 0, 1, 2}) {
        const double at = std::floor(x) + step;
        all.push_back(keys_tap(inside(padded(at).first), x - at));
        all.back().slope *= scale * direction;
      }
      return all;
    }
    const auto [at, slope] = padded(x);
    if (o_.mode == SamplingMode::Nearest) return {{inside(std::nearbyint(at)), 1, 0}};
    const double below = std::floor(at);
    return {{inside(below), 1 - (at - below), -slope * scale},
            {inside(below + 1), at - below, slope * scale}};
  }

  const GridSampleOptions& o_;
  double length_;
};

// A point's taps along all axes. Axes count from the innermost.
struct SampledPoint {
  struct Corner {
    int64_t pixel;
    double weight;
    std::array<double, 3> slopes;
  };

  SampledPoint(const Sampling& s, int64_t image, int64_t index) {
    const int axes = s.size.size();
    std::array<double, 3> own{};
    for (int64_t axis = 0, rest = index; axis < axes; ++axis) {
      const int64_t length = s.size[static_cast<int>(axes - 1 - axis)];
      const auto last = static_cast<double>(length - 1);
      own[axis] = static_cast<double>(rest % length), rest /= length;
      factors[axis] =
          length == 1 ? 0 : (2 * own[axis] - last) / (s.options.align_corners ? last : last + 1);
    }
    factors[axes] = 1;

    const double eps = s.is_exact ? 0 : epsilon(s.type);
    int64_t stride = 1;
    for (int axis = 0; axis < axes; ++axis) {
      double coordinate = 0, magnitude = 0;
      for (int column = 0; s.is_affine && column <= axes; ++column) {
        const double entry = s.positions[(image * axes + axis) * (axes + 1) + column];
        coordinate += entry * factors[column], magnitude += std::abs(entry);
      }
      if (!s.is_affine) coordinate = s.positions[(image * count_of(s.size) + index) * axes + axis];
      if (s.options.coordinates == CoordinateSystem::Offsets) coordinate += own[axis];
      const int64_t length = s.shape[s.shape.size() - 1 - axis];
      add(axis, stride, PaddedAxis(s.options, length).line(coordinate, 4 * eps * magnitude, eps));
      stride *= length;
    }
  }

  std::vector<Corner> corners = {{0, 1, {1, 1, 1}}};
  std::array<double, 4> factors{}, scales{};
  double doubt = 0;
  bool may_jump = false;

 private:
  void add(int axis, int64_t stride, const AxisTaps& line) {
    std::vector<Corner> longer;
    for (const Corner& corner : corners) {
      for (const SampledTap& tap : line.taps) {
        Corner& next = longer.emplace_back(corner);
        next.pixel = tap.index < 0 || corner.pixel < 0 ? -1 : corner.pixel + tap.index * stride;
        next.weight *= tap.weight;
        for (int moved = 0; moved < 3; ++moved)
          next.slopes[moved] *= moved == axis ? tap.slope : tap.weight;
      }
    }
    corners = std::move(longer);
    scales[axis] = line.scale;
    doubt += line.doubt;
    may_jump |= line.may_jump;
  }
};

double largest_finite(std::span<const double> values) {
  double largest = 0;
  for (const double each : values)
    largest = std::isfinite(each) ? std::max(largest, std::abs(each)) : largest;
  return largest;
}

Expected vote(const SampledPoint& point, const double* plane) {
  std::map<double, double> scores;
  for (const SampledPoint::Corner& corner : point.corners)
    scores[corner.pixel < 0 ? 0 : plane[corner.pixel]] += corner.weight;
  const auto best =
      std::ranges::max_element(scores, {}, [](const auto& each) { return each.second; });
  const bool is_close = std::ranges::any_of(scores, [&](const auto& other) {
    return point.doubt > 0 && other.first != best->first &&
           best->second - other.second < 4 * point.doubt;
  });
  return {best->first, is_close || point.doubt > 0.1 ? kAnything : 0};
}

// In these modes: bounds on the sum of a point's weights, and on that of their first or second
// slopes.
std::pair<double, double> bounds_of(SamplingMode mode) {
  return mode == SamplingMode::Bicubic ? std::pair(4.0, 32.0) : std::pair(1.0, 4.0);
}

}  // namespace

Dims Sampling::output_shape() const {
  Dims result = {shape[0], shape[1]};
  for (const int64_t length : size) result.push_back(length);
  return result;
}

Dims Sampling::positions_shape() const {
  if (is_affine) return {shape[0], size.size(), size.size() + 1};
  Dims result = {shape[0]};
  for (const int64_t length : size) result.push_back(length);
  result.push_back(size.size());
  return result;
}

std::vector<Expected> Sampling::output() const {
  const int64_t channels = shape[1], points = count_of(size), pixels = count_of(shape, 2);
  const auto [most, steepest] = bounds_of(options.mode);
  const double largest = largest_finite(input);
  std::vector<Expected> result(shape[0] * channels * points);
  for (int64_t i = 0; i < shape[0] * points && channels > 0; ++i) {
    const SampledPoint point(*this, i / points, i % points);
    for (int64_t c = 0, plane = i / points * channels; c < channels; ++c, ++plane) {
      Expected& e = result[plane * points + i % points];
      if (options.mode == SamplingMode::Labels) {
        e = vote(point, &input[plane * pixels]);
        continue;
      }
      for (const SampledPoint::Corner& corner : point.corners) {
        if (corner.pixel >= 0 && corner.weight != 0)
          e.value += corner.weight * input[plane * pixels + corner.pixel];
      }
      e.tolerance = options.mode != SamplingMode::Nearest
                        ? (8 * epsilon(type) * most + point.doubt * steepest) * largest
                    : point.may_jump ? kAnything
                                     : 0;
      e.any_if_not_finite = options.mode == SamplingMode::Bicubic;  // as padded weights are joined
    }
  }
  return result;
}

Sampling::Gradients Sampling::gradients(const Values& grad_output) const {
  const int axes = size.size();
  const int64_t channels = shape[1], points = count_of(size), pixels = count_of(shape, 2);
  const auto [most, steepest] = bounds_of(options.mode);
  const double largest = largest_finite(input), eps = epsilon(type);
  const bool is_nearest = options.mode == SamplingMode::Nearest;
  Gradients of{std::vector<Expected>(input.size()), std::vector<Expected>(positions.size())};
  // What may have gone to another pixel than the taps', for each plane.
  Values astray(shape[0] * channels);

  for (int64_t image = 0; image < shape[0]; ++image) {
    const std::span incoming(grad_output.data() + image * channels * points, channels * points);
    const double grain = 0x1p-32 * largest_finite(incoming);
    for (int64_t p = 0; p < points; ++p) {
      const SampledPoint point(*this, image, p);
      std::array<double, 3> slopes{};
      double weighty = 0;
      for (int64_t c = 0, plane = image * channels; c < channels; ++c, ++plane) {
        const double g = incoming[c * points + p], size_of_g = std::isfinite(g) ? std::abs(g) : 0;
        const double moved = is_nearest ? 0 : point.doubt * steepest;
        if (point.may_jump)
          astray[plane] += (is_nearest ? 1 : std::min(moved, 2 * most)) * size_of_g;
        weighty += size_of_g * largest;
        for (const auto& [pixel, weight, along] : point.corners) {
          if (pixel < 0) continue;
          Expected& e = of.input[plane * pixels + pixel];
          e.value += weight * g;
          e.tolerance += (8 * eps * most + moved) * size_of_g + grain;
          e.any_if_not_finite = options.mode == SamplingMode::Bicubic;
          for (int axis = 0; axis < axes && !is_nearest; ++axis)
            slopes[axis] += along[axis] * g * input[plane * pixels + pixel];
        }
      }

      const bool jumps = point.may_jump && options.mode != SamplingMode::Bicubic;
      const double share = (static_cast<double>(channels) + 64) * eps + (jumps ? 1 : point.doubt);
      for (int axis = 0; axis < axes && !is_nearest; ++axis) {
        for (int column = 0; column < (is_affine ? axes + 1 : 1); ++column) {
          Expected& e = of.positions[is_affine ? (image * axes + axis) * (axes + 1) + column
                                               : (image * points + p) * axes + axis];
          e.value += slopes[axis] * (is_affine ? point.factors[column] : 1);
          e.tolerance += share * steepest * point.scales[axis] * weighty;
          e.any_if_not_finite = true;
        }
      }
    }
  }
  for (size_t i = 0; i < of.input.size(); ++i) of.input[i].tolerance += astray[i / pixels];
  return of;
}

}  // namespace halokern::reference
