// A call of prepare_pictures once it is checked, in the terms that both devices work in.
#pragma once

#include <span>
#include <utility>

#include "abi/picture_records.h"
#include "halokern/pictures.h"
#include "kernels/resample_core.h"
#include "runtime/core/call.h"

namespace halokern::detail::pictures {

inline constexpr int64_t kLongestSide = 1 << 20;
// Only the part that lies on the batch is computed, so a resized picture may be longer.
inline constexpr int64_t kLongestResizedSide = 1 << 30;

struct Preparation;

// The part of one axis of a resized picture that lies on the batch.
struct Axis {
  int64_t inputs, outputs;
  int64_t place, count;  // in the batch
  int64_t first;         // the output at that place
  bool is_flipped = false, is_vertical = false;
  int bits = kPillowBits;
  Pick pick = kPillowPick;

  // `length` of its outputs, from the one at `skipped`.
  Axis part(int64_t skipped, int64_t length) const;
  // Leaves `length` inputs as they are.
  static Axis identity(int64_t length) { return {length, length, 0, length, 0}; }
  // It may go in two steps: into a tensor that holds just its outputs, and from there to the batch.
  Axis into_its_own() const {
    return {inputs, outputs, 0, count, first, is_flipped, is_vertical, bits, pick};
  }
  Axis from_its_own() const { return {count, count, place, count, 0, false, is_vertical}; }

  int64_t taps(const Filter& filter) const;
  // The inputs that it reads lie in [begin, end), which may have one to spare at either end.
  struct Range {
    int64_t begin, end;
  };
  Range reach(const Filter& filter) const;
  // Its table, where each output's taps start at a multiple of `alignment`, and come in `run`s.
  AxisRecord record(const Preparation& job, int start, int alignment = 1, int run = 2) const;
};

// The most bits of fraction with which every weight of the axis fits in 16.
int torchvision_bits(const Filter& filter, int64_t inputs, int64_t outputs);

constexpr int64_t words_of(const Table& table) {
  return int64_t{table.pitch} * (1 + 2 * table.pairs);
}

// For the kernel that fills the tables of these axes.
PicturesTablesArguments table_arguments(std::span<const AxisRecord> axes, const Buffer& records,
                                        const Buffer& scratch);

// Channels that lie side by side in each pixel, and so are read together.
struct Strip {
  const std::uint8_t* data;
  int64_t row_stride, step;
  int planes;
};

// A picture's image in the batch: whole patches, with the canvas in their top left corner.
struct Frame {
  int64_t first_patch;
  PictureSize size, canvas;
};

struct Image {
  Frame frame;
  Axis x, y;
  bool is_vertical_first = false;
  bool rounds_to_even = false;  // in OpenCV's vertical pass
  ShortList<Strip, kMostChannels> strips = {};
  // For each channel of the batch.
  struct Source {
    int strip, plane;
  };
  std::array<Source, kMostChannels> sources = {};

  // `pixels` is (H, W, C). With no `channels`, they stay as they are.
  void find_strips(const ConstTensorView& pixels, std::span<const int> channels);
  bool is_seen() const { return x.count > 0 && y.count > 0; }
};

// A batch (N, C, height, width), as one patch an image.
TensorView as_patches(const TensorView& batch);
// In two parts, of which the first times a level is exact.
struct Scale {
  explicit Scale(double whole = 1);

  float leading, rest;
};

// Of up to four channels.
struct Preparation {
  // Of one image alone, into the bytes of a tensor (1, C, height, width).
  Preparation of_one(Image image, const TensorView& levels) const;

  int channels() const { return static_cast<int>(patches.shape()[1]); }
  int64_t repeats() const { return patches.shape()[2]; }
  PictureSize patch() const { return {patches.shape()[3], patches.shape()[4]}; }
  int64_t patches_in(const Frame& frame) const {
    return frame.size.height / patch().height * (frame.size.width / patch().width);
  }
  bool is_one_patch(const Frame& frame) const { return repeats() == 1 && patches_in(frame) == 1; }

  Call& call;
  TensorView patches;              // (P, C, T, height, width)
  const Filter& filter;            // as generators/pictures/tables.h reads it
  bool has_short_weights = false;  // as torchvision's are
  int merge = 1;
  std::vector<Image> images = {};
  std::array<int, kMostChannels> fill = {};
  Scale scale = Scale();
  std::array<float, kMostChannels> mean = {}, deviation = {1, 1, 1, 1};
};

size_t scratch_on_cuda(const Preparation& job);
void run_on_cuda(const Preparation& job, std::byte* scratch);

}  // namespace halokern::detail::pictures
