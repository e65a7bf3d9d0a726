// The CPU's share of prepare_pictures: what its tasks have in common, and one task.
#pragma once

#include "runtime/pictures/job.h"

namespace halokern::detail::pictures {

// Lines of bytes, as the kernels of schedules/pictures/cpu.cpp take them.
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

class CpuBatch {
 public:
  explicit CpuBatch(const Job& job);

  // The part of image `n` that these rows and columns cover.
  Lines part(int64_t n, int64_t top, int64_t rows, int64_t left, int64_t columns) const;
  // Writes levels to such a part.
  void finish(const Lines& levels, const Lines& part) const;
  void fill(const Lines& part) const;
  void copy_bytes(const Lines& from, const Lines& to) const;

  const Job& job;
  // A line has all channels of its pixels if the batch is channels-last, and otherwise one.
  int interleaved, planes;
  const Variant &tables, &transpose, &across, &down;
  int64_t lanes;

 private:
  void convert(const Variant& variant, const Lines& from, const Lines& to) const;

  const Variant &finish_, &copy_;
  // For each element of each plane of a line.
  std::vector<float> mean_, deviation_;
  std::vector<std::uint8_t> fill_;
};

// Resizes the rows `y` of image `n` into the batch.
void resize_band(const CpuBatch& batch, int64_t n, const Axis& y);

}  // namespace halokern::detail::pictures
