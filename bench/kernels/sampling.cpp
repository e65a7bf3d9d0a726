#include "bench/kernels/sampling.h"

#include <cmath>
#include <cstring>

#include "runtime/core/numbers.h"
#include "tests/support/any_sampling.h"
#include "tests/support/tensor.h"

namespace halokern::bench {
namespace {

using reference::Sampling;
using support::element_count;

// An output that a case does without has a single element.
enum SamplingOperand : std::uint8_t { kSampled, kPositions, kSamples, kOfInput, kOfPositions };

int place_among(const Case& c, const char* key, const std::vector<std::string>& names) {
  const auto name = field(c.args, key, names.front());
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw std::runtime_error("unknown " + std::string(key) + " '" + name + "'; use one of " +
                             Json(names).dump());
  return static_cast<int>(found - names.begin());
}

Sampling sampling_of(const Case& c) {
  require_known_keys(c.args, {"size", "mode", "padding_mode", "align_corners", "coordinates",
                              "points", "grid_dtype", "of_input", "of_positions"});
  const auto size = one_or_more<int64_t>(c.args, "size");
  if (c.shape.size() < 4 || c.shape.size() > 5 || std::ssize(size) != c.shape.size() - 2)
    throw std::runtime_error("a sampling has 2 or 3 spatial axes, and a 'size' for each");
  Sampling s{c.dtype.value(), c.shape, size};
  s.is_affine = c.op == "warp_affine";
  s.options = {
      static_cast<SamplingMode>(
          place_among(c, "mode", {"bilinear", "nearest", "bicubic", "labels"})),
      static_cast<PaddingMode>(place_among(c, "padding_mode", {"zeros", "border", "reflection"})),
      field(c.args, "align_corners", false),
      static_cast<CoordinateSystem>(
          place_among(c, "coordinates", {"normalized", "pixels", "offsets"}))};
  if (s.options.mode == SamplingMode::Labels && detail::is_float(s.type)) s.type = DType::I16;
  return s;
}

// Of one image, for `points` that are smooth, scattered, or all the same.
reference::Values positions_of(const Sampling& s, int points) {
  const int axes = s.size.size();
  reference::Values values;
  for (int i = 0; s.is_affine && i < axes * (axes + 1); ++i)
    values.push_back((i / (axes + 1) == i % (axes + 1) ? 1 : 0) + 0.1 * std::sin(2 * i + 1));
  std::mt19937_64 random(values.size());
  std::uniform_real_distribution<double> anywhere(-1, 1);
  for (int64_t point = 0; !s.is_affine && point < element_count(s.size); ++point) {
    std::array<double, 3> own{};
    for (int64_t axis = 0, rest = point; axis < axes; ++axis) {
      const int64_t length = s.size[static_cast<int>(axes - 1 - axis)];
      own[axis] = static_cast<double>(rest % length), rest /= length;
    }
    for (int axis = 0; axis < axes; ++axis) {
      const double wave = 0.04 * std::sin((own[0] + 2 * own[1] - own[2]) / 29 + 2 * axis);
      const double straight =
          (2 * own[axis] + 1) / static_cast<double>(s.size[axes - 1 - axis]) - 1;
      const double normalized = std::array{straight + wave, anywhere(random), 0.3}[points];
      const double pixel = (normalized + 1) * static_cast<double>(s.shape[axes + 1 - axis]) / 2;
      values.push_back(std::array{normalized, pixel,
                                  pixel - own[axis]}[static_cast<size_t>(s.options.coordinates)]);
    }
  }
  return values;
}

void write_to_each_image(const TensorView& tensor, const reference::Values& values) {
  const size_t size = size_of(tensor.dtype());
  std::vector<std::byte> image(values.size() * size);
  for (size_t i = 0; i < values.size(); ++i)
    reference::encode(tensor.dtype(), values[i], &image[i * size]);
  for (int64_t n = 0; n < tensor.shape()[0]; ++n) {
    void* to = static_cast<std::byte*>(tensor.data()) + n * image.size();
    tensor.device() == Device::cpu()
        ? static_cast<void>(std::memcpy(to, image.data(), image.size()))
        : support::gpu::copy(to, image.data(), image.size());
  }
}

std::optional<std::string> check_last_image(Sampling s, const std::vector<Operand>& operands,
                                            const Reader& read) {
  const int64_t images = std::exchange(s.shape[0], 1);
  auto last = [&](size_t operand) {
    const int64_t count = element_count(operands[operand].shape) / images;
    return read(operand, (images - 1) * count, count);
  };
  s.input = last(kSampled), s.positions = last(kPositions);
  if (operands[kSamples].is_output)
    return reference::first_mismatch(s.type, last(kSamples), s.output());
  const Sampling::Gradients expected = s.gradients(last(kSamples));
  for (const SamplingOperand each : {kOfInput, kOfPositions}) {
    if (!operands[each].is_output) continue;
    if (auto mismatch =
            reference::first_mismatch(operands[each].type, last(each),
                                      each == kOfInput ? expected.input : expected.positions))
      return mismatch;
  }
  return std::nullopt;
}

}  // namespace

Recipe sampling_recipe(const Case& c) {
  const Sampling s = sampling_of(c);
  // Integers have no gradient, so their forward stands in.
  const bool has_floats = detail::is_float(s.type),
             goes_back = c.direction != Direction::Forward && has_floats;
  const bool of_input = goes_back && field(c.args, "of_input", true);
  const bool of_positions = goes_back && (field(c.args, "of_positions", true) || !of_input);
  const bool is_wide =
      s.is_affine || !has_floats || field<std::string>(c.args, "grid_dtype", "") == "float32";
  const int points = place_among(c, "points", {"smooth", "scattered", "same"});

  const Operand positions{is_wide ? detail::compute_type(s.type) : s.type, s.positions_shape(),
                          contiguous_strides(s.positions_shape())};
  const Operand absent{.type = s.type, .shape = {1}, .strides = {1}, .passes = 0};
  Recipe recipe;
  recipe.operands = {
      input(c, s.type, s.shape, has_floats ? -2 : 0, has_floats ? 2 : 13), positions,
      goes_back ? input(c, s.type, s.output_shape(), -1, 1) : output(c, s.type, s.output_shape()),
      of_input ? output(c, s.type, s.shape) : absent, of_positions ? positions : absent};
  recipe.operands[kSampled].passes = !goes_back || of_positions ? 1 : 0;
  recipe.operands[kOfPositions].is_output = of_positions;
  recipe.prepare = [=](Views v) { write_to_each_image(v[kPositions], positions_of(s, points)); };
  recipe.call = [=](Views v, const Context& context) {
    if (!goes_back) return support::sample(s, v[kSampled], v[kPositions], v[kSamples], context);
    support::sample_backward(s, v[kSamples], v[kSampled], v[kPositions],
                             of_input ? std::optional(v[kOfInput]) : std::nullopt,
                             of_positions ? std::optional(v[kOfPositions]) : std::nullopt, context);
  };
  recipe.check = [s, operands = recipe.operands](const Reader& read) {
    return check_last_image(s, operands, read);
  };
  return recipe;
}

}  // namespace halokern::bench
