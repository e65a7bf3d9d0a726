// Turns a list of pictures into a model's batch, with the very bytes of Pillow's or OpenCV's
// resize.
#pragma once

#include <optional>
#include <vector>

#include "halokern/interpolate.h"

namespace halokern {

struct PictureSize {
  std::int64_t height = 0, width = 0;
};

// A picture is resized, perhaps mirrored, and laid on its image of the batch. What falls outside is
// never computed, so negative offsets crop, and positive ones leave a border.
struct Placement {
  std::optional<PictureSize> resized = {};  // by default, the batch's size
  std::int64_t top = 0, left = 0;
};

struct Picture {
  ConstTensorView pixels;  // uint8 of the shape (H, W, C), with C from 1 to 4, and any strides
  Placement placement = {};
  bool flip = false;  // left to right
  // Whether the last of its 2 or 4 channels is alpha. The colours are then resized premultiplied,
  // as Pillow resizes its modes LA and RGBA.
  bool has_alpha = false;
};

// The library whose bytes a resize gives. Pillow is its release 13, Pillow12 those from 12.2, and
// Pillow11 all earlier ones.
enum class ResizeLike { Pillow, Pillow12, OpenCV, Pillow11 };

struct PreparePicturesOptions {
  // Nearest, Bilinear, Bicubic or Lanczos for Pillow, and Bilinear for OpenCV.
  InterpolationMode mode = InterpolationMode::Bicubic;
  ResizeLike like = ResizeLike::Pillow;
  // For each channel of the batch, that of the pictures. By default they are the same.
  std::vector<int> channels = {};
  // Each of these has no value, one for all channels of the batch, or one for each.
  std::vector<int> fill = {};  // the level of what no picture covers; by default 0
  // A float batch gets (level / 255 - mean) / stddev, computed in float32. By default 0 and 1.
  std::vector<double> mean = {}, stddev = {};
};

// `batch` is (N, C, height, width), in uint8 or a float type, with any strides.
void prepare_pictures(const std::vector<Picture>& pictures, const TensorView& batch,
                      const PreparePicturesOptions& options = {}, const Context& context = {});

// These two libraries differ by a pixel where the margin is odd.
enum class CropLike { Torchvision, Transformers };

// Resizes the picture's shorter side to that length, and keeps the centre.
Placement center_crop(PictureSize picture, PictureSize batch, std::int64_t shorter_side,
                      CropLike like = CropLike::Torchvision);

// Fits the whole picture into the centre, as Ultralytics does.
Placement letterbox(PictureSize picture, PictureSize batch, bool scale_up = true);

}  // namespace halokern
