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

struct Window {
  size_t first;
  Values weights;  // that add up to 1
};

Window window_of(InterpolationMode mode, int64_t length, int64_t outputs, int64_t o) {
  const auto inputs = static_cast<double>(length);
  const double step = inputs / static_cast<double>(outputs), stretch = std::max(step, 1.0);
  const double radius = mode == InterpolationMode::Bilinear  ? 1
                        : mode == InterpolationMode::Bicubic ? 2
                                                             : 3;
  const double centre = (static_cast<double>(o) + 0.5) * step;
  const auto first = static_cast<size_t>(std::max(centre - radius * stretch + 0.5, 0.0));
  Values weights(static_cast<size_t>(std::min(centre + radius * stretch + 0.5, inputs)) - first);
  double total = 0;
  for (size_t k = 0; k < weights.size(); ++k) {
    total += weights[k] =
        shape_at(mode, std::abs((static_cast<double>(first + k) - centre + 0.5) * (1 / stretch)));
  }
  for (double& weight : weights) weight /= total;
  return {first, weights};
}

bool picks(const PreparePicturesOptions& options) {
  return options.mode == InterpolationMode::Nearest ||
         options.mode == InterpolationMode::NearestExact;
}

Plane nearest_rows(const Plane& plane, int64_t width, const PreparePicturesOptions& options) {
  const auto inputs = static_cast<double>(plane[0].size()), outputs = static_cast<double>(width);
  const float phase = options.mode == InterpolationMode::Nearest ? 0 : 0.5F;
  Plane result(plane.size());
  double sum = inputs / outputs / 2;
  for (int o = 0; o < width; ++o, sum += inputs / outputs) {
    double position = options.like == ResizeLike::OpenCV ? o * (1 / (outputs / inputs)) : sum;
    if (options.like == ResizeLike::Torchvision)
      position = (static_cast<float>(o) + phase) * static_cast<float>(inputs / outputs);
    for (size_t y = 0; y < plane.size(); ++y)
      result[y].push_back(plane[y][static_cast<size_t>(std::min(position, inputs - 1))]);
  }
  return result;
}

Plane resized_rows(const Plane& plane, int64_t width, const PreparePicturesOptions& options) {
  const int64_t inputs = std::ssize(plane[0]);
  if (inputs == width) return plane;
  if (picks(options)) return nearest_rows(plane, width, options);
  const int bits =
      options.like == ResizeLike::Torchvision ? torchvision_bits(options.mode, inputs, width) : 22;
  Plane result(plane.size());
  for (int o = 0; o < width; ++o) {
    const auto [first, weights] = window_of(options.mode, inputs, width, o);
    Line fixed;
    for (const double weight : weights)
      fixed.push_back(static_cast<int>(std::lround(std::ldexp(weight, bits))));
    for (size_t y = 0; y < plane.size(); ++y) {
      int sum = 1 << (bits - 1);
      for (size_t k = 0; k < fixed.size(); ++k) sum += plane[y][first + k] * fixed[k];
      result[y].push_back(std::clamp(sum >> bits, 0, 255));
    }
  }
  return result;
}

Plane by_passes(const Plane& plane, PictureSize size, const PreparePicturesOptions& options) {
  const auto height = std::ssize(plane), width = std::ssize(plane[0]);
  auto across = [&](const Plane& p) { return resized_rows(p, size.width, options); };
  auto down = [&](const Plane& p) {
    return transposed(resized_rows(transposed(p), size.height, options));
  };
  const bool is_tall = options.like == ResizeLike::Pillow12
                           ? height > 100 * width
                           : height - size.height > 2 * (width - size.width);
  if (options.like == ResizeLike::Pillow11 || options.like == ResizeLike::Torchvision)
    return down(across(plane));
  return is_tall && size.height < height ? across(down(plane)) : down(across(plane));
}

Plane opencv(const Plane& plane, PictureSize size, int64_t channels) {
  const bool takes_means = (channels == 2 || channels > 4) &&
                           std::ssize(plane) == 2 * size.height &&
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
    return options.like == ResizeLike::OpenCV && !picks(options) ? opencv(plane, size, shape[2])
                                                                 : by_passes(plane, size, options);
  };
  const bool copies = picks(options) || (size.height == shape[0] && size.width == shape[1]);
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

// One channel of a picture's canvas, and 0 around it.
class Canvas {
 public:
  Canvas(const Picture& picture, const Values& levels, int64_t c, DType type, PictureSize usual,
         const PreparePicturesOptions& options)
      : resized_(picture.placement.resized.value_or(picture.canvas.value_or(usual))),
        picture_(picture),
        options_(options),
        c_(c),
        type_(type),
        plane_(resized_channel(picture, levels, options.channels.empty() ? c : options.channels[c],
                               resized_, options)) {}

  PictureSize resized() const { return resized_; }
  double at(PictureSize size, int64_t row, int64_t column) const {
    if (row >= size.height || column >= size.width) return 0;
    const int64_t y = row - picture_.placement.top, x = column - picture_.placement.left;
    const bool is_covered = y >= 0 && y < resized_.height && x >= 0 && x < resized_.width;
    const int level = is_covered ? plane_[y][picture_.flip ? resized_.width - 1 - x : x]
                                 : of_channel(options_.fill, c_, 0);
    const auto mean = static_cast<float>(of_channel(options_.mean, c_, 0.0)),
               stddev = static_cast<float>(of_channel(options_.stddev, c_, 1.0));
    if (type_ == DType::U8) return level;
    return rounded(type_, (static_cast<float>(level * options_.scale) - mean) / stddev);
  }

 private:
  PictureSize resized_;
  const Picture& picture_;
  const PreparePicturesOptions& options_;
  int64_t c_;
  DType type_;
  Plane plane_;
};

}  // namespace

int torchvision_bits(InterpolationMode mode, int64_t inputs, int64_t outputs) {
  double largest = 0;
  for (int64_t o = 0; o < outputs; ++o)
    largest = std::max(largest, std::ranges::max(window_of(mode, inputs, outputs, o).weights));
  int bits = 0;
  while (bits < 22 && std::lround(std::ldexp(largest, bits + 1)) < 1 << 15) ++bits;
  return bits;
}

Values prepare_pictures(const std::vector<Picture>& pictures, const std::vector<Values>& levels,
                        DType type, const Dims& shape, const PreparePicturesOptions& options) {
  const PictureSize size{shape[2], shape[3]};
  Values batch;
  for (int64_t i = 0; i < shape[0] * shape[1]; ++i) {
    const int64_t n = i / shape[1];
    const Canvas canvas(pictures[n], levels[n], i % shape[1], type, size, options);
    for (int64_t p = 0; p < shape[2] * shape[3]; ++p)
      batch.push_back(canvas.at(pictures[n].canvas.value_or(size), p / shape[3], p % shape[3]));
  }
  return batch;
}

Values prepare_patches(const std::vector<Picture>& pictures, const std::vector<Values>& levels,
                       DType type, const Dims& shape, const PatchOrder& order,
                       const PreparePicturesOptions& options) {
  const int64_t channels = shape[1], height = shape[3], width = shape[4], merge = order.merge;
  const int64_t of_channel = shape[2] * height * width;
  Values patches(shape[0] * channels * of_channel);
  for (int64_t c = 0; c < channels; ++c) {
    int64_t patch = 0;
    for (size_t n = 0; n < pictures.size(); ++n) {
      const Dims& own = pictures[n].pixels.shape();
      const Canvas canvas(pictures[n], levels[n], c, type, {own[0], own[1]}, options);
      const PictureSize size = pictures[n].canvas.value_or(canvas.resized());
      auto add_square = [&](int64_t top, int64_t left) {
        for (int64_t i = 0; i < merge * merge; ++i, ++patch) {
          for (int64_t k = 0; k < of_channel; ++k) {
            patches[(patch * channels + c) * of_channel + k] =
                canvas.at(size, top + i / merge * height + k / width % height,
                          left + i % merge * width + k % width);
          }
        }
      };
      if (!order.starts.empty()) patch = order.starts[n];
      for (int64_t top = 0; top < size.height; top += merge * height)
        for (int64_t left = 0; left < size.width; left += merge * width) add_square(top, left);
    }
  }
  return patches;
}

}  // namespace halokern::reference
