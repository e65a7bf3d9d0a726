// A resampling as one pass for each axis, with the kernels of generators/resample/pass.h.
#pragma once

#include "runtime/planning/resample/costs.h"
#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

// A tensor at either end of a pass.
struct Stage {
  DType type;
  Dims shape, strides;
};

struct Pass {
  // Of the kernel's buffers. A third operand counts the outputs.
  static constexpr int kLines = 0, kOutputs = 1, kFirst = 2;
  static constexpr int kKernelRank = 4;  // a further loop takes a launch for each of its points
  // Contiguous elements that are worth a CPU task's while.
  static constexpr int64_t kRunOfATile = 512;

  // The side whose axis the kernel walks along. The other one holds its windows.
  int outputs_side() const { return scatters ? kSource : kTarget; }
  int windows_side() const { return scatters ? kTarget : kSource; }
  bool is_area() const { return band.filter->window == Filter::Window::Area && !band.transposed; }
  bool has_table() const { return !is_area() && !line; }
  // Whether its target must start as 0.
  bool accumulates() const { return scatters && !is_area(); }
  int64_t taps() const { return line ? line->taps : band.taps(group()); }
  // The outputs that share their sources.
  int group() const { return layout == Layout::Aligned || layout == Layout::Unaligned ? 2 : 1; }
  // Those of one part of a window, in whole rounds of the kernel's loop.
  int64_t span() const;
  // From the first of the windows' elements along the axis to the last.
  int64_t reach() const;
  bool has_contiguous_lines() const;
  // The fewest that a task of the CPU takes, if there are so many.
  int64_t lines_of_a_tile() const;
  // Whether the points of a loop lie closer together than the taps of a window.
  bool is_inner(int loop) const;
  Work work() const;  // but for its table

  Band band;  // a scatter's is the forward's
  bool scatters, on_cuda;
  Layout layout;
  int axis;
  std::array<Stage, 2> ends;
  Loops loops;
  std::optional<Band::Line> line = {};  // if the kernel works out the weights by it
  int halvings = 0;                     // of each window, into parts
  double gain = 1;
};

inline constexpr int kMostPasses = 9;  // a long sum takes up to three
using Passes = ShortList<Pass, kMostPasses>;

// In their cheapest order. Between them, tensors are dense and of the compute type.
Passes passes_of(const Call& call, const Problem& problem);
// Multiplies a tensor whose last axis has length 1.
Pass scaling_pass(const Stage& source, const Stage& target, double gain, bool on_cuda);

}  // namespace halokern::detail
