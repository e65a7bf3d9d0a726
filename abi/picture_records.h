// What the wrapper tells the kernels of each picture in a list. The generators read these as arrays
// of 32-bit words. A place in scratch memory is counted in such words too.
#pragma once

#include <array>
#include <cstdint>

namespace halokern::detail::pictures {

// A batch with more channels goes in several calls of the kernels.
inline constexpr int kMostChannels = 4, kLevels = 256;
// The bits of fraction in a weight. torchvision takes from 14 to Pillow's, as the largest allows.
inline constexpr int kPillowBits = 22, kOpenCvBits = 11, kFewestTorchvisionBits = 14;
// The rows of a table hold whole vectors.
inline constexpr int kTableAlignment = 16;
// On CUDA a word holds so many taps: pixels of a row, or rows of a column.
inline constexpr int kPack = 4;

// On CUDA so many items of the batch's kernels share one entry in the list of their records.
inline constexpr int kItemsInTask = 1024;

// A warp goes along the rows of wider patches, and through the pixels of narrower ones.
inline constexpr int kWidePatch = 32;

// Whose nearest it is.
enum Pick : std::uint8_t { kPillowPick, kOpenCvPick, kTorchvisionPick, kExactPick };

// Halide cannot follow a pointer, but it can index all of memory as rows of this many bytes.
inline constexpr int kAddressBits = 26;
struct Address {
  int low, high;
};

// Row 0 has each output's first input. Rows 1 + 2p and 2 + 2p have the low and the high 16 bits of
// two weights, those of the taps 2p and 2p + 1. Taps past the input's end weigh 0.
struct Table {
  int start, pitch, pairs;
  int bits;  // of fraction in a filter's weights
};

// The outputs `first`, `first + direction` and so on, of one axis of one picture.
struct AxisRecord {
  Table table;
  int inputs, outputs;
  int first, direction, count;
  int alignment;  // a power of two: the weights start at a multiple of it, at or before the first
                  // input
  int is_vertical;
  int pick;
};

// One pass over a strip: the `planes` bytes at the start of each pixel of a picture.
struct PassRecord {
  Table table;
  Address source;  // of input 0 in the first line
  int line_stride, step, planes;
  int lowest, highest;  // the bytes round the source that may be read as whole words
  int last_input, lines, outputs;
  int target, plane_pitch, pack_pitch, output_pitch;
  int first_task;
};

// One picture of the batch.
struct ImageRecord {
  int first_item, first_patch;
  int height, width, canvas_height, canvas_width;
  Table horizontal, vertical;
  int top, left, rows, columns;  // that it covers
  // For OpenCV's rule and nearest, which read the picture itself.
  std::array<Address, kMostChannels> source;
  int row_stride, step, last_row, last_column, rounds_to_even;
  // For Pillow's filters: where the horizontal pass left each channel, and from which row.
  std::array<int, kMostChannels> planes;
  int first_pack, last_pack, vertical_taps;
  std::array<int, kMostChannels> fill;
};

}  // namespace halokern::detail::pictures
