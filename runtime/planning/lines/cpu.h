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
  int64_t patches = 1, patch_stride = 0;  // that have such lines each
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
  int bits = 0;  // of short weights

  Weights from(int64_t output) const { return {words + output, pitch, rows, taps, bits}; }
  int64_t words_for(int64_t outputs) const {
    return round_up(outputs, kTableAlignment) * (1 + rows);
  }
};

// A pass over bytes takes integers. This writes `count` outputs of interpolate's table as those.
Weights in_halves(const Call& call, const Variant& variant, const Weights& floats, int64_t count,
                  int* words);

// The first inputs and the weights of some outputs.
struct TableBuffers {
  TableBuffers(const Weights& table, const int* own_firsts, Axis::Range outputs)
      : firsts(own_firsts + outputs.begin),
        weights(table.words + table.pitch + outputs.begin),
        bits(table.bits) {
    firsts.then(outputs.end - outputs.begin, 1);
    weights.then(outputs.end - outputs.begin, 1).then(table.rows, table.pitch);
  }

  Buffer firsts, weights;
  int bits;
};

// The two passes of one arithmetic, and what lies between them.
struct Passes {
  const Kernel *across_kernel, *down_kernel;
  const Variant *across, *iteration_back, *down;
  int parts;  // the lines that a value takes
  int bytes;  // of an element of such a line
};
enum class Arithmetic { OfTheFilter, Short, RoundingOnce };  // the last is interpolate's
// Nothing if the build lacks them.
const Variant* find_pass(const Call& call, const Kernel& kernel, DType from, DType to);
std::optional<Passes> find_passes(const Call& call, const Filter& filter, Arithmetic arithmetic);

// For interpolate, whose tables serve every image.
struct GivenWeights {
  Weights across, down;
};

// Pixels of an image.
struct Area {
  int64_t top, rows, left, columns;
};

class CpuBatch {
 public:
  CpuBatch(const Preparation& job, const GivenWeights* given);

  // An area that lies within one patch.
  Lines part(const Frame& frame, const Area& area) const;
  // Writes levels to any area.
  void finish(const Lines& levels, const Frame& frame, const Area& area) const;
  // With the fill, and with zeros.
  void fill(const Frame& frame, const Area& area) const { paint(fill_, frame, area); }
  void clear(const Frame& frame, const Area& area) const { paint(zeros_, frame, area); }
  void copy_bytes(const Lines& from, const Lines& to) const;

  const Preparation& job;
  const GivenWeights* given;
  // A line has all channels of its pixels if the batch is channels-last, and otherwise one.
  int interleaved, planes;
  const Variant &tables, &transpose;
  Passes passes;
  int64_t lanes;
  const Variant& finishing;

 private:
  // For each element of each plane of a line of a patch.
  struct Palette {
    std::vector<std::uint8_t> levels;
    std::vector<float> mean, deviation;
  };

  void write(const Lines& levels, const Palette& palette, const Frame& frame,
             const Area& area) const;
  void paint(const Palette& palette, const Frame& frame, const Area& area) const;
  void convert(const Variant& variant, const Palette& palette, const Lines& from,
               const Lines& to) const;

  const Variant& copy_;
  Palette fill_, zeros_;
};

// The tables of the part of an image that its axes name, in the thread's workspace.
struct BandWeights {
  BandWeights(const CpuBatch& batch, const Image& image);

  Weights across, down, down_first;
};

// A wide band goes in parts of so many bytes a row, so that its ring stays in cache.
inline constexpr int64_t kRowBytes = 3072;

void resize_band(const CpuBatch& batch, Image part);
void run_on_cpu(Preparation job, const GivenWeights* given = nullptr);

}  // namespace halokern::detail::pictures
