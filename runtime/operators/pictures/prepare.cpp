// prepare_pictures and prepare_patches: what they make of each picture.
#include "runtime/core/checks.h"
#include "runtime/core/chunks.h"
#include "runtime/operators/pictures/checks.h"
#include "runtime/operators/pictures/frames.h"
#include "runtime/planning/pictures/alpha.h"
#include "runtime/planning/resample/modes.h"

namespace halokern {
namespace detail::pictures {
namespace {

using Options = PreparePicturesOptions;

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
  if (like == ResizeLike::Pillow11 || like == ResizeLike::Torchvision) return false;
  if (like == ResizeLike::Pillow12) return fewer_rows > 0 && y.inputs > 100 * x.inputs;
  return fewer_rows > 0 && fewer_rows > 2 * (x.inputs - x.outputs);
}

// A narrow picture may grow very wide before its rows shrink.
void check_room(const Preparation& job, const Image& image, size_t n) {
  constexpr int64_t kMostPixels = 1 << 28;
  const Axis &first = image.is_vertical_first ? image.y : image.x,
             &second = image.is_vertical_first ? image.x : image.y;
  const auto [begin, end] = second.reach(job.filter);
  if (job.filter.antialiases() && first.count * (end - begin) > kMostPixels) {
    job.call.fail(ErrorCode::LimitExceeded, "picture ", n, " may have ", kMostPixels,
                  " pixels between its two passes, got ", first.count * (end - begin));
  }
}

Pick pick_of(const Options& options) {
  if (options.mode == InterpolationMode::NearestExact) return kExactPick;
  if (options.like == ResizeLike::Torchvision) return kTorchvisionPick;
  return options.like == ResizeLike::OpenCV ? kOpenCvPick : kPillowPick;
}

// It has no strips yet.
Image image_of(const Preparation& job, const Picture& picture, size_t n, const Framed& framed,
               const Options& options) {
  const Dims& shape = picture.pixels.shape();
  const PictureSize size = framed.resized, canvas = framed.frame.canvas;
  Image image{framed.frame,
              axis_of(shape[1], size.width, picture.placement.left, canvas.width, picture.flip),
              axis_of(shape[0], size.height, picture.placement.top, canvas.height, false)};
  image.y.is_vertical = true;
  for (Axis* axis : {&image.x, &image.y}) {
    axis->pick = pick_of(options);
    if (job.has_short_weights)
      axis->bits = torchvision_bits(job.filter, axis->inputs, axis->outputs);
  }
  image.is_vertical_first =
      job.filter.antialiases() && is_vertical_first(options.like, image.x, image.y);
  // OpenCV halves a picture as an area, with a path of its own for 1, 3 and 4 channels.
  image.rounds_to_even = options.like == ResizeLike::OpenCV && shape[0] == 2 * size.height &&
                         shape[1] == 2 * size.width && (shape[2] == 2 || shape[2] > 4);
  if (picture.has_alpha && shape[2] != 2 && shape[2] != 4) {
    job.call.fail(ErrorCode::ShapeMismatch, "picture ", n,
                  " must have 2 or 4 channels to have alpha, got ", shape[2]);
  }
  if (image.is_seen()) check_room(job, image, n);
  return image;
}

// The job for up to four channels of the batch, from `first` on.
JobWithAlpha of_channels(Preparation job, const std::vector<Picture>& pictures,
                         const Options& options, int first) {
  Dims shape = job.patches.shape();
  shape[1] = std::min<int64_t>(shape[1] - first, kMostChannels);
  job.patches = {
      offset_by(job.patches.data(), first * stride_along(job.patches, 1) *
                                        static_cast<int64_t>(size_of(job.patches.dtype()))),
      job.patches.dtype(), shape, job.patches.strides(), job.patches.device()};
  std::vector<int> picked;
  for (int c = 0; c < shape[1]; ++c) {
    auto own = [&]<class T>(const std::vector<T>& values, T usual) {
      return values.empty() ? usual : values[values.size() > 1 ? first + c : 0];
    };
    picked.push_back(own(options.channels, first + c));
    job.fill[c] = own(options.fill, 0);
    job.mean[c] = static_cast<float>(own(options.mean, 0.0));
    job.deviation[c] = static_cast<float>(own(options.stddev, 1.0));
  }
  for (size_t n = 0; n < pictures.size(); ++n)
    job.images[n].find_strips(pictures[n].pixels, picked);
  return {std::move(job), pictures, std::move(picked)};
}

void describe(Trace& trace, const std::vector<Picture>& pictures, std::span<const Framed> frames,
              const Options& options) {
  auto sides = [](PictureSize size) { return Dims{size.height, size.width}; };
  trace.list("pictures", pictures, [](const Picture& each) { return each.pixels.shape(); })
      .list("resized", frames, [&](const Framed& each) { return sides(each.resized); })
      .list("offsets", pictures,
            [](const Picture& each) { return Dims{each.placement.top, each.placement.left}; })
      .list("canvases", frames, [&](const Framed& each) { return sides(each.frame.canvas); })
      .list("channels", options.channels, std::identity())
      .word("mode", find_mode(options.mode).value().name)
      .word("like", name_of_library(options.like));
  const ConstTensorView& first = pictures.front().pixels;
  if (first.shape()[2] > 1 && first.strides()[1] == 1) trace.flag("planar", true);
}

template <class FindFrames>
void prepare(Call& call, const std::vector<Picture>& pictures, const Operand& output,
             const TensorView& patches, int merge, const Options& options, FindFrames find_frames) {
  check_batch(call, output);
  check_options(call, options, patches);
  const Filter& filter = checked_filter(call, options);
  auto each_picture = [&](auto visit) {
    for (size_t n = 0; n < pictures.size(); ++n) {
      const std::string name = "picture " + std::to_string(n);
      visit(Operand(name.c_str(), pictures[n].pixels));
    }
  };
  each_picture([&](const Operand& input) {
    check_picture(call, input, patches.shape()[1], options);
    check_device(call, input, pictures.front().pixels.device());
  });

  const std::vector<Framed> frames = find_frames();
  Preparation job{call, patches, filter,
                  options.like == ResizeLike::Torchvision && filter.antialiases(), merge};
  job.scale = Scale(options.scale);
  job.images.reserve(frames.size());
  for (size_t n = 0; n < frames.size(); ++n) {
    job.images.push_back(n < pictures.size() ? image_of(job, pictures[n], n, frames[n], options)
                                             : Image{frames[n].frame, {}, {}});
  }
  if (Trace* trace = call.trace())
    describe(trace->input(*output.view), pictures, std::span(frames).first(pictures.size()),
             options);
  call.begin({}, {output}, /*in_place=*/false);
  each_picture([&](const Operand& input) { call.admit(input, output); });

  std::vector<JobWithAlpha> jobs;
  for (int first = kMostChannels; first < patches.shape()[1]; first += kMostChannels)
    jobs.push_back(of_channels(job, pictures, options, first));
  jobs.push_back(of_channels(std::move(job), pictures, options, 0));
  size_t bytes = 0;
  for (const JobWithAlpha& each : jobs) bytes = std::max(bytes, each.scratch_bytes());
  std::byte* scratch = call.scratch(bytes);
  for (JobWithAlpha& each : jobs) std::move(each).run(scratch);
}

Device device_of(const std::vector<Picture>& pictures, const TensorView& output) {
  return pictures.empty() ? output.device() : pictures.front().pixels.device();
}

void check_any(const Call& call, const std::vector<Picture>& pictures) {
  if (pictures.empty()) call.fail(ErrorCode::InvalidArgument, "the list of pictures is empty");
}

}  // namespace
}  // namespace detail::pictures

using namespace detail;
using namespace detail::pictures;

void prepare_pictures(const std::vector<Picture>& pictures, const TensorView& batch,
                      const PreparePicturesOptions& options, const Context& context) {
  Call call("prepare_pictures", context, device_of(pictures, batch));
  check_any(call, pictures);
  if (batch.rank() != 4 || std::cmp_not_equal(batch.shape()[0], pictures.size())) {
    call.fail(ErrorCode::ShapeMismatch, "the batch must have the shape (", pictures.size(),
              ", channels, height, width), got ", batch.shape());
  }
  prepare(call, pictures, {"the batch", batch}, as_patches(batch), 1, options,
          [&] { return frames_in_batch(call, pictures, batch); });
}

void prepare_patches(const std::vector<Picture>& pictures, const TensorView& patches,
                     const PatchOrder& order, const PreparePicturesOptions& options,
                     const Context& context) {
  Call call("prepare_patches", context, device_of(pictures, patches));
  check_any(call, pictures);
  if (patches.rank() != 5 || patches.shape()[2] < 1) {
    call.fail(ErrorCode::ShapeMismatch,
              "the patches must have the shape (patches, channels, repeats, height, width), got ",
              patches.shape());
  }
  if (Trace* trace = call.trace())
    trace->number("merge", order.merge).list("starts", order.starts, std::identity());
  prepare(call, pictures, {"the patches", patches}, patches, order.merge, options,
          [&] { return frames_in_patches(call, pictures, patches, order); });
}

}  // namespace halokern
