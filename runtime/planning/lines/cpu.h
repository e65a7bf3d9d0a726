// The CPU's share of prepare_pictures, and of uint8 interpolate: what its tasks have in common, and
// one task.
#pragma once

#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

// Lines of elements, as the kernels of generators/pictures/lines.h take them.
struct Lines {
  const void* data;
  int64_t length, planes, plane_stride, count, line_stride;
  int64_t step = 1;
};
struct LinesBuffer : Buffer {
  explicit LinesBuffer(const Lines& lines) : Buffer(lines.data) {
    then(lines.length, lines.step).then(lines.planes, lines.plane_stride);
    then(lines.count, lines.line_stride);
  }
};

// A filled table. Its first row has the first inputs, and `rows` of weights follow.
struct Weights {
  const int* words = nullptr;
  int64_t pitch = 0, rows = 0, taps = 0;

  Weights from(int64_t output) const { return {words + output, pitch, rows, taps}; }
};

// The two passes of one arithmetic, and what lies between them.
struct Passes {
  const Variant *across, *iteration_back, *down;
  int parts;  // the lines that a value takes
  int bytes;  // of an element of such a line
};
// Nothing if the build lacks them. With `rounds_once`, they are interpolate's.
std::optional<Passes> find_passes(const Call& call, const Filter& filter, bool rounds_once);

// For interpolate, whose tables serve every image.
struct GivenWeights {
  Weights across, down;
};

class CpuBatch {
 public:
  CpuBatch(const Preparation& job, const GivenWeights* given);

  // The part of image `n` that these rows and columns cover.
  Lines part(int64_t n, int64_t top, int64_t rows, int64_t left, int64_t columns) const;
  // Writes levels to such a part.
  void finish(const Lines& levels, const Lines& part) const;
  void fill(const Lines& part) const;
  void copy_bytes(const Lines& from, const Lines& to) const;

  const Preparation& job;
  const GivenWeights* given;
  // A line has all channels of its pixels if the batch is channels-last, and otherwise one.
  int interleaved, planes;
  const Variant &tables, &transpose;
  Passes passes;
  int64_t lanes;

 private:
  void convert(const Variant& variant, const Lines& from, const Lines& to) const;

  const Variant &finish_, &copy_;
  // For each element of each plane of a line.
  std::vector<float> mean_, deviation_;
  std::vector<std::uint8_t> fill_;
};

// The tables of the part of an image that its axes name, in the thread's workspace.
struct BandWeights {
  BandWeights(const CpuBatch& batch, const Image& image);

  Weights across, down, down_first;
};

// A wide band goes in parts of so many bytes a row, so that its ring stays in cache.
inline constexpr int64_t kRowBytes = 3072;

void resize_band(const CpuBatch& batch, int64_t n, const Axis& y);
void run_on_cpu(Preparation job, const GivenWeights* given = nullptr);

}  // namespace halokern::detail::pictures
