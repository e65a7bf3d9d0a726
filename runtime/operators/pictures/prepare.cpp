// prepare_pictures: its checks, and what they make of each picture.
#include <cmath>

#include "runtime/core/checks.h"
#include "runtime/core/chunks.h"
#include "runtime/operators/pictures/checks.h"
#include "runtime/planning/pictures/alpha.h"
#include "runtime/planning/resample/modes.h"

namespace halokern {
namespace detail::pictures {
namespace {

using Options = PreparePicturesOptions;

const Filter& checked_filter(const Call& call, const Options& options) {
  if (options.like < ResizeLike::Pillow || options.like > ResizeLike::Pillow11)
    call.fail(ErrorCode::InvalidArgument, "like must be Pillow, Pillow12, Pillow11 or OpenCV");
  const std::optional<Mode> mode = find_mode(options.mode);
  const std::string_view name = mode ? mode->name : "an unknown one";
  if (options.like == ResizeLike::OpenCV) {
    if (name != "bilinear")
      call.fail(ErrorCode::InvalidArgument, "OpenCV's mode must be bilinear, got ", name);
    return *find_filter(InterpolationMode::Linear, /*antialias=*/false);
  }
  if (name != "nearest" && name != "bilinear" && name != "bicubic" && name != "lanczos") {
    call.fail(ErrorCode::InvalidArgument,
              "Pillow's mode must be nearest, bilinear, bicubic or lanczos, got ", name);
  }
  return *find_filter(mode->filter, /*antialias=*/name != "nearest");
}

// Gives the elements that an image spans.
int64_t check_batch(const Call& call, const ConstTensorView& batch, size_t pictures) {
  if (pictures == 0) call.fail(ErrorCode::InvalidArgument, "the list of pictures is empty");
  if (batch.dtype() != DType::U8 && !is_float(batch.dtype()))
    call.fail(ErrorCode::TypeMismatch, "the batch must be uint8 or a float type, got ",
              batch.dtype());
  const Dims& shape = batch.shape();
  if (batch.rank() != 4 || std::cmp_not_equal(shape[0], pictures) || shape[1] < 1 ||
      shape[1] > kMostChannels) {
    call.fail(ErrorCode::ShapeMismatch, "the batch must have the shape (", pictures,
              ", 1 to 4 channels, height, width), got ", shape);
  }
  check_size(call, "the batch", {shape[2], shape[3]});
  int64_t span = 0;
  for (int axis = 1; axis < 4; ++axis)
    span += (shape[axis] - 1) * std::abs(stride_along(batch, axis));
  if (span > kMaxKernelIndex) {
    call.fail(ErrorCode::LimitExceeded, "an image of the batch may span ", kMaxKernelIndex,
              " elements, got ", span);
  }
  return span;
}

template <class T, class Given, class Predicate>
std::array<T, kMostChannels> per_channel(const Call& call, const char* name,
                                         const std::vector<Given>& given, int64_t channels, T usual,
                                         const char* rule, Predicate is_allowed) {
  if (given.size() > 1 && std::ssize(given) != channels) {
    call.fail(ErrorCode::InvalidArgument, name, " must have 1 or ", channels, " values, got ",
              given.size());
  }
  std::array<T, kMostChannels> values{usual, usual, usual, usual};
  for (int c = 0; c < channels && !given.empty(); ++c) {
    const Given value = given[given.size() > 1 ? c : 0];
    values[c] = static_cast<T>(value);
    if (!is_allowed(values[c]))
      call.fail(ErrorCode::InvalidArgument, name, " must be ", rule, ", got ", value);
  }
  return values;
}

// Numbers for levels from 0 to 255 would give a nearly flat batch.
void check_units(const Call& call, const char* name, const std::vector<double>& values) {
  constexpr double kMost = 4;
  for (const double value : values) {
    if (!std::isfinite(value) || std::abs(value) <= kMost) continue;
    call.fail(ErrorCode::InvalidArgument, name, " is of levels from 0 to 1, got ", value,
              "; divide it by 255");
  }
}

void check_picture(const Call& call, const Operand& picture, int64_t channels,
                   const Options& options) {
  if (picture->dtype() != DType::U8)
    call.fail(ErrorCode::TypeMismatch, picture.name, " must be uint8, got ", picture->dtype());
  const Dims& shape = picture->shape();
  if (picture->rank() != 3 || shape[2] < 1 || shape[2] > kMostChannels) {
    call.fail(ErrorCode::ShapeMismatch, picture.name,
              " must have the shape (height, width, 1 to 4 channels), got ", shape);
  }
  check_size(call, picture.name, {shape[0], shape[1]});
  if (options.channels.empty() && shape[2] != channels) {
    call.fail(ErrorCode::ShapeMismatch, picture.name, " must have the batch's ", channels,
              " channels, unless `channels` picks them, got ", shape[2]);
  }
  for (const int channel : options.channels) {
    if (channel < 0 || channel >= shape[2])
      call.fail(ErrorCode::InvalidArgument, picture.name, " has no channel ", channel);
  }
  const int64_t span = (shape[0] - 1) * std::abs(stride_along(*picture.view, 0)) +
                       (shape[1] - 1) * std::abs(stride_along(*picture.view, 1));
  if (std::max(span, picture->element_count()) > kMaxKernelIndex) {
    call.fail(ErrorCode::LimitExceeded, picture.name, " may hold or span ", kMaxKernelIndex,
              " bytes, got ", std::max(span, picture->element_count()));
  }
}

Axis axis_of(int64_t inputs, int64_t outputs, int64_t offset, int64_t length, bool is_flipped) {
  offset = std::clamp(offset, -outputs, length);
  const int64_t place = std::max<int64_t>(offset, 0), skipped = place - offset;
  return {inputs,
          outputs,
          place,
          std::min(length - place, outputs - skipped),
          is_flipped ? outputs - 1 - skipped : skipped,
          is_flipped};
}

// Each pass rounds to bytes, so their order shows in the result.
bool is_vertical_first(ResizeLike like, const Axis& x, const Axis& y) {
  const int64_t fewer_rows = y.inputs - y.outputs;
  if (like == ResizeLike::Pillow11) return false;
  if (like == ResizeLike::Pillow12) return fewer_rows > 0 && y.inputs > 100 * x.inputs;
  return fewer_rows > 0 && fewer_rows > 2 * (x.inputs - x.outputs);
}

// A narrow picture may grow very wide before its rows shrink.
void check_room(const Preparation& job, const Image& image, const char* name) {
  constexpr int64_t kMostPixels = 1 << 28;
  const Axis &first = image.is_vertical_first ? image.y : image.x,
             &second = image.is_vertical_first ? image.x : image.y;
  const auto [begin, end] = second.reach(job.filter);
  if (job.filter.antialiases() && first.count * (end - begin) > kMostPixels) {
    job.call.fail(ErrorCode::LimitExceeded, name, " may have ", kMostPixels,
                  " pixels between its two passes, got ", first.count * (end - begin));
  }
}

Image image_of(const Preparation& job, const Picture& picture, const char* name,
               const Options& options) {
  const auto& [resized, top, left] = picture.placement;
  const PictureSize size = resized.value_or(PictureSize{job.height(), job.width()});
  if (std::min(size.height, size.width) < 1 ||
      std::max(size.height, size.width) > kLongestResizedSide)
    check_size(job.call, concat(name, ", once resized,"), size, kLongestResizedSide);

  Image image{};
  image.x = axis_of(picture.pixels.shape()[1], size.width, left, job.width(), picture.flip);
  image.y = axis_of(picture.pixels.shape()[0], size.height, top, job.height(), false);
  image.y.is_vertical = true;
  image.is_vertical_first =
      job.filter.antialiases() && is_vertical_first(options.like, image.x, image.y);
  // OpenCV halves a picture as an area, which for two channels alone takes another path.
  image.rounds_to_even = options.like == ResizeLike::OpenCV &&
                         picture.pixels.shape() == Dims{2 * size.height, 2 * size.width, 2};
  if (picture.has_alpha && picture.pixels.shape()[2] % 2 != 0) {
    job.call.fail(ErrorCode::ShapeMismatch, name, " must have 2 or 4 channels to have alpha, got ",
                  picture.pixels.shape()[2]);
  }
  if (image.is_seen()) check_room(job, image, name);
  image.find_strips(picture.pixels, options.channels);
  return image;
}

}  // namespace
}  // namespace detail::pictures

void prepare_pictures(const std::vector<Picture>& pictures, const TensorView& batch,
                      const PreparePicturesOptions& options, const Context& context) {
  using namespace detail;
  using namespace detail::pictures;
  Call call("prepare_pictures", context,
            pictures.empty() ? batch.device() : pictures.front().pixels.device());
  const int64_t image_span = check_batch(call, batch, pictures.size());
  const int64_t channels = batch.shape()[1];
  if (!options.channels.empty() && std::ssize(options.channels) != channels) {
    call.fail(ErrorCode::InvalidArgument, "channels must pick the batch's ", channels, ", got ",
              options.channels.size());
  }
  check_units(call, "the mean", options.mean);
  check_units(call, "the standard deviation", options.stddev);
  if (batch.dtype() == DType::U8 && !(options.mean.empty() && options.stddev.empty()))
    call.fail(ErrorCode::TypeMismatch,
              "a mean or a standard deviation needs a float batch, got uint8");
  auto is_finite = [](float value) { return std::isfinite(value); };
  Preparation job{
      call,
      batch,
      image_span,
      checked_filter(call, options),
      {},
      per_channel(call, "fill", options.fill, channels, 0, "a level from 0 to 255",
                  [](int level) { return level >= 0 && level <= 255; }),
      per_channel(call, "the mean", options.mean, channels, 0.0F, "finite", is_finite),
      per_channel(call, "the standard deviation", options.stddev, channels, 1.0F,
                  "finite and not 0", [&](float value) { return is_finite(value) && value != 0; })};

  const Operand output("the batch", batch);
  auto each_picture = [&](auto visit) {
    for (size_t n = 0; n < pictures.size(); ++n) {
      const std::string name = "picture " + std::to_string(n);
      visit(pictures[n], Operand(name.c_str(), pictures[n].pixels));
    }
  };
  job.images.reserve(pictures.size());
  each_picture([&](const Picture& picture, const Operand& input) {
    check_picture(call, input, channels, options);
    check_device(call, input, pictures.front().pixels.device());
    job.images.push_back(image_of(job, picture, input.name, options));
  });
  call.begin({}, {output}, /*in_place=*/false);
  each_picture([&](const Picture&, const Operand& input) { call.admit(input, output); });
  run_with_alpha(std::move(job), pictures, options.channels);
}

}  // namespace halokern
