#include "tests/reference/pictures.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace halokern::reference {
namespace {

using Line = std::vector<int>;
using Plane = std::vector<Line>;

Plane transposed(const Plane& plane) {
  Plane result(plane[0].size(), Line(plane.size()));
  for (size_t y = 0; y < plane.size(); ++y) {
    for (size_t x = 0; x < result.size(); ++x) result[x][y] = plane[y][x];
  }
  return result;
}

double shape_at(InterpolationMode mode, double d) {
  auto sinc = [](double x) {
    return x == 0 ? 1 : std::sin(x * std::numbers::pi) / (x * std::numbers::pi);
  };
  if (mode == InterpolationMode::Bilinear) return std::max(0.0, 1 - d);
  if (mode == InterpolationMode::Lanczos) return d < 3 ? sinc(d) * sinc(d / 3) : 0;
  return d < 1 ? (1.5 * d - 2.5) * d * d + 1 : d < 2 ? (((d - 5) * d + 8) * d - 4) * -0.5 : 0;
}

Plane pillow_rows(const Plane& plane, int64_t width, InterpolationMode mode) {
  const auto inputs = static_cast<double>(plane[0].size());
  const double step = inputs / static_cast<double>(width), stretch = std::max(step, 1.0);
  if (step == 1) return plane;
  const double radius = mode == InterpolationMode::Bilinear  ? 1
                        : mode == InterpolationMode::Bicubic ? 2
                                                             : 3;
  Plane result(plane.size());
  double position = step / 2;
  for (int o = 0; o < width; ++o, position += step) {
    const double centre = (o + 0.5) * step;
    auto first = static_cast<size_t>(position);
    Values weights = {1};
    if (mode != InterpolationMode::Nearest) {
      first = static_cast<size_t>(std::max(centre - radius * stretch + 0.5, 0.0));
      weights.resize(static_cast<size_t>(std::min(centre + radius * stretch + 0.5, inputs)) -
                     first);
      for (size_t k = 0; k < weights.size(); ++k)
        weights[k] = shape_at(
            mode, std::abs((static_cast<double>(first + k) - centre + 0.5) * (1 / stretch)));
    }
    double total = 0;
    for (const double weight : weights) total += weight;
    Line fixed;
    for (const double weight : weights)
      fixed.push_back(static_cast<int>(std::lround(weight / total * 0x1p22)));
    for (size_t y = 0; y < plane.size(); ++y) {
      int sum = 1 << 21;
      for (size_t k = 0; k < fixed.size(); ++k) sum += plane[y][first + k] * fixed[k];
      result[y].push_back(std::clamp(sum >> 22, 0, 255));
    }
  }
  return result;
}

Plane pillow(const Plane& plane, PictureSize size, const PreparePicturesOptions& options) {
  const auto height = std::ssize(plane), width = std::ssize(plane[0]);
  auto across = [&](const Plane& p) { return pillow_rows(p, size.width, options.mode); };
  auto down = [&](const Plane& p) {
    return transposed(pillow_rows(transposed(p), size.height, options.mode));
  };
  const bool is_tall = options.like == ResizeLike::Pillow12
                           ? height > 100 * width
                           : height - size.height > 2 * (width - size.width);
  if (options.like == ResizeLike::Pillow11) return down(across(plane));
  return is_tall && size.height < height ? across(down(plane)) : down(across(plane));
}

Plane opencv(const Plane& plane, PictureSize size, int64_t channels) {
  const bool takes_means = channels == 2 && std::ssize(plane) == 2 * size.height &&
                           std::ssize(plane[0]) == 2 * size.width;
  struct Pair {
    int64_t a, b;
    int of_a, of_b;
  };
  auto pair_at = [](int64_t o, int64_t inputs, int64_t outputs, bool is_row) -> Pair {
    const double ratio = static_cast<double>(outputs) / static_cast<double>(inputs);
    const auto position = static_cast<float>((static_cast<double>(o) + 0.5) * (1 / ratio) - 0.5);
    const auto first = static_cast<int64_t>(std::floor(position));
    const float f =
        is_row || (first >= 0 && first < inputs - 1) ? position - std::floor(position) : 0;
    return {std::clamp<int64_t>(first, 0, inputs - 1),
            std::clamp<int64_t>(first + 1, 0, inputs - 1),
            static_cast<int>(std::lrint((1 - f) * 2048)), static_cast<int>(std::lrint(f * 2048))};
  };
  Plane result(size.height);
  for (int64_t y = 0; y < size.height; ++y) {
    const Pair rows = pair_at(y, std::ssize(plane), size.height, true);
    for (int64_t x = 0; x < size.width; ++x) {
      const Pair p = pair_at(x, std::ssize(plane[0]), size.width, false);
      auto sum = [&](int64_t row) {
        return (plane[row][p.a] * p.of_a + plane[row][p.b] * p.of_b) >> 4;
      };
      if (takes_means) {
        result[y].push_back(static_cast<int>(std::lrint((sum(rows.a) + sum(rows.b)) / 256.0)));
        continue;
      }
      result[y].push_back(((sum(rows.a) * rows.of_a >> 16) + (sum(rows.b) * rows.of_b >> 16) + 2) >>
                          2);
    }
  }
  return result;
}

// Applies `change` to each level and its alpha.
template <class Change>
Plane with_alpha(Plane plane, const Plane& alpha, Change change) {
  for (size_t y = 0; y < plane.size(); ++y)
    std::ranges::transform(plane[y], alpha[y], plane[y].begin(), change);
  return plane;
}

Plane resized_channel(const Picture& picture, const Values& levels, int64_t channel,
                      PictureSize size, const PreparePicturesOptions& options) {
  const Dims& shape = picture.pixels.shape();
  auto plane_of = [&](int64_t c) {
    Plane plane(shape[0]);
    for (int64_t p = 0; p < shape[0] * shape[1]; ++p)
      plane[p / shape[1]].push_back(static_cast<int>(levels[p * shape[2] + c]));
    return plane;
  };
  auto resized = [&](const Plane& plane) {
    return options.like == ResizeLike::OpenCV ? opencv(plane, size, shape[2])
                                              : pillow(plane, size, options);
  };
  const bool copies = options.mode == InterpolationMode::Nearest ||
                      (size.height == shape[0] && size.width == shape[1]);
  if (!picture.has_alpha || copies || channel == shape[2] - 1) return resized(plane_of(channel));
  const Plane alpha = plane_of(shape[2] - 1);
  auto multiply = [](int level, int a) { return static_cast<int>(std::lround(level * a / 255.0)); };
  auto divide = [](int level, int a) { return a == 0 ? level : std::min(255 * level / a, 255); };
  return with_alpha(resized(with_alpha(plane_of(channel), alpha, multiply)), resized(alpha),
                    divide);
}

template <class T>
T of_channel(const std::vector<T>& values, int64_t c, T usual) {
  return values.empty() ? usual : values[values.size() > 1 ? c : 0];
}

}  // namespace

Values prepare_pictures(const std::vector<Picture>& pictures, const std::vector<Values>& levels,
                        DType type, const Dims& shape, const PreparePicturesOptions& options) {
  Values batch;
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    const int64_t n = i / shape[1], c = i % shape[1];
    const auto& [pixels, placement, flip, has_alpha] = pictures[n];
    const PictureSize size = placement.resized.value_or(PictureSize{shape[2], shape[3]});
    const Plane plane = resized_channel(
        pictures[n], levels[n], options.channels.empty() ? c : options.channels[c], size, options);

    const auto mean = static_cast<float>(of_channel(options.mean, c, 0.0)),
               stddev = static_cast<float>(of_channel(options.stddev, c, 1.0));
    for (int64_t p = 0; p < shape[2] * shape[3]; ++p) {
      const int64_t y = p / shape[3] - placement.top, x = p % shape[3] - placement.left;
      const bool is_covered = y >= 0 && y < size.height && x >= 0 && x < size.width;
      const int level =
          is_covered ? plane[y][flip ? size.width - 1 - x : x] : of_channel(options.fill, c, 0);
      batch.push_back(type == DType::U8
                          ? level
                          : rounded(type, (static_cast<float>(level) / 255 - mean) / stddev));
    }
  }
  return batch;
}

}  // namespace halokern::reference
