#include "runtime/operators/pictures/checks.h"

#include <cmath>

#include "runtime/core/chunks.h"
#include "runtime/planning/resample/modes.h"

namespace halokern::detail::pictures {
namespace {

template <class T, class Predicate>
void check_per_channel(const Call& call, const char* name, const std::vector<T>& given,
                       int64_t channels, const char* rule, Predicate is_allowed) {
  if (given.size() > 1 && std::ssize(given) != channels) {
    call.fail(ErrorCode::InvalidArgument, name, " must have 1 or ", channels, " values, got ",
              given.size());
  }
  for (const T value : given) {
    if (!is_allowed(value))
      call.fail(ErrorCode::InvalidArgument, name, " must be ", rule, ", got ", value);
  }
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

}  // namespace

void check_size(const Call& call, std::string_view name, PictureSize size, int64_t longest) {
  const Dims sides = {size.height, size.width};
  if (std::min(size.height, size.width) < 1)
    call.fail(ErrorCode::InvalidArgument, name, " must not be empty, got the size ", sides);
  if (std::max(size.height, size.width) > longest)
    call.fail(ErrorCode::LimitExceeded, name, " may have sides of ", longest, ", got ", sides);
}

void check_batch(const Call& call, const Operand& batch) {
  if (batch->dtype() != DType::U8 && !is_float(batch->dtype())) {
    call.fail(ErrorCode::TypeMismatch, batch.name, " must be uint8 or a float type, got ",
              batch->dtype());
  }
  const Dims& shape = batch->shape();
  if (shape[1] < 1) call.fail(ErrorCode::ShapeMismatch, batch.name, " must have a channel");
  if (shape[1] > kMostChannelsInAll) {
    call.fail(ErrorCode::LimitExceeded, batch.name, " may have ", kMostChannelsInAll,
              " channels, got ", shape[1]);
  }
  check_size(call, batch.name, {shape[shape.size() - 2], shape[shape.size() - 1]});
  if (const int64_t span = span_from(*batch.view, 1); span > kMaxKernelIndex) {
    call.fail(ErrorCode::LimitExceeded, "an image of the batch may span ", kMaxKernelIndex,
              " elements, got ", span);
  }
}

void check_options(const Call& call, const PreparePicturesOptions& options,
                   const ConstTensorView& batch) {
  const int64_t channels = batch.shape()[1];
  if (!options.channels.empty() && std::ssize(options.channels) != channels) {
    call.fail(ErrorCode::InvalidArgument, "channels must pick the batch's ", channels, ", got ",
              options.channels.size());
  }
  if (options.scale == PreparePicturesOptions().scale) {
    check_units(call, "the mean", options.mean);
    check_units(call, "the standard deviation", options.stddev);
  }
  if (batch.dtype() == DType::U8 && !(options.mean.empty() && options.stddev.empty()))
    call.fail(ErrorCode::TypeMismatch,
              "a mean or a standard deviation needs a float batch, got uint8");
  auto is_finite = [](double value) { return std::isfinite(static_cast<float>(value)); };
  if (!is_finite(options.scale) || options.scale <= 0)
    call.fail(ErrorCode::InvalidArgument, "scale must be finite and positive, got ", options.scale);
  check_per_channel(call, "fill", options.fill, channels, "a level from 0 to 255",
                    [](int level) { return level >= 0 && level <= 255; });
  check_per_channel(call, "the mean", options.mean, channels, "finite", is_finite);
  check_per_channel(
      call, "the standard deviation", options.stddev, channels, "finite and not 0",
      [&](double value) { return is_finite(value) && static_cast<float>(value) != 0; });
}

std::string_view name_of_library(ResizeLike like) {
  return std::array{"pillow13", "pillow12", "opencv", "pillow11", "torchvision"}.at(
      static_cast<size_t>(like));
}

const Filter& checked_filter(const Call& call, const PreparePicturesOptions& options) {
  if (options.like < ResizeLike::Pillow || options.like > ResizeLike::Torchvision) {
    call.fail(ErrorCode::InvalidArgument,
              "like must be Pillow, Pillow12, Pillow11, OpenCV or Torchvision");
  }
  const std::optional<Mode> mode = find_mode(options.mode);
  const std::string_view name = mode ? mode->name : "an unknown one";
  const bool is_opencv = options.like == ResizeLike::OpenCV,
             is_torchvision = options.like == ResizeLike::Torchvision;
  if (name == "nearest" || (is_torchvision && name == "nearest-exact"))
    return *find_filter(InterpolationMode::Nearest, /*antialias=*/false);
  if (name == "bilinear" || (!is_opencv && (name == "bicubic" || name == "lanczos")))
    return *find_filter(mode->filter, /*antialias=*/!is_opencv);
  call.fail(ErrorCode::InvalidArgument,
            is_opencv ? "OpenCV's mode must be bilinear or nearest"
            : is_torchvision
                ? "torchvision's mode must be nearest, nearest-exact, bilinear, bicubic or lanczos"
                : "Pillow's mode must be nearest, bilinear, bicubic or lanczos",
            ", got ", name);
}

void check_picture(const Call& call, const Operand& picture, int64_t channels,
                   const PreparePicturesOptions& options) {
  if (picture->dtype() != DType::U8)
    call.fail(ErrorCode::TypeMismatch, picture.name, " must be uint8, got ", picture->dtype());
  const Dims& shape = picture->shape();
  if (picture->rank() != 3 || shape[2] < 1) {
    call.fail(ErrorCode::ShapeMismatch, picture.name,
              " must have the shape (height, width, channels), got ", shape);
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

}  // namespace halokern::detail::pictures
