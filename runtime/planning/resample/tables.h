// The weight tables of one call, in scratch memory. generators/resample/tables.h has their format.
#pragma once

#include "kernels/interpolate.h"
#include "runtime/core/short_list.h"
#include "runtime/planning/resample/costs.h"
#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

// How a kernel reads the table of one axis.
struct TableShape {
  int group = 1;
  int unroll = 1;
  int64_t targets = 0;  // at least; whole tiles may reach past the end
  int fixed_taps = 0;   // if not 0, every target has this many
  bool has_inverse = false;
  bool is_opposite = false;       // it is of the other direction, and its windows may pass the end
  std::optional<Band> band = {};  // in place of the problem's
};

// Those of the first `axes` of x, y and z.
struct TableShapes {
  Band band(const Problem& problem, int axis) const {
    const Band& own = of[axis].band ? *of[axis].band : problem.bands[axis];
    return of[axis].is_opposite ? own.opposite() : own;
  }

  int axes = 0;
  std::array<TableShape, 3> of = {};
  bool has_indices_alone = false;  // which are then 32 bits wide for every type
  bool is_by_target = false;       // an entry is one run, of twice as many words as taps
  bool has_short_rows = false;     // for a kernel that needs no whole vectors of targets
};

void count_table(Work& work, const Band& band, int group, bool has_short_rows);

class Tables {
 public:
  Tables(const Call& call, const Problem& problem, const TableShapes& shapes);
  // Whether the plainest table of a band is within the limit.
  static bool can_hold(const Band& band);

  size_t bytes() const { return bytes_; }
  // Launches the kernels that fill this much scratch memory.
  void fill(Call& call, std::byte* scratch);
  const Buffer* of_axis(int axis) const { return &buffers_[axis]; }
  int taps(int axis) const { return taps_[axis]; }
  WeightsGroup all() const {
    return {of_axis(0), taps(0), of_axis(1), taps(1), of_axis(2), taps(2)};
  }

 private:
  // Axes that one launch fills, and so have one filter, one direction and tables of one size.
  struct Batch {
    int first_axis, axes;
    int64_t targets, rows, outputs;
    size_t table_offset, totals_offset;
  };

  bool is_backward(int axis) const {
    return bands_[axis].transposed != shapes_.of[axis].is_opposite;
  }
  Batch batch_of(int first_axis, int axes) const;
  int axes_to_batch(int first_axis, int axes) const;
  void fill(Call& call, const Batch& batch, std::byte* scratch);

  std::array<Band, 3> bands_;
  DType type_;
  TableShapes shapes_;
  std::array<int, 3> taps_{1, 1, 1};
  ShortList<Batch, 3> batches_;
  size_t bytes_ = 0;
  std::array<Buffer, 3> buffers_;
};

}  // namespace halokern::detail
