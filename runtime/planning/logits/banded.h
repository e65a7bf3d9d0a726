// Chooses a variant of a kernel of generators/logits/banded.h, with its tables and its share of the
// work.
#pragma once

#include "runtime/planning/logits/masks.h"
#include "runtime/planning/resample/tables.h"

namespace halokern::detail {

class BandedLogits {
 public:
  // Unless its offsets are narrow, it takes the general form.
  BandedLogits(Call& call, const Need& need, const Problem& problem,
               const std::optional<Detour>& detour, bool is_narrow);
  BandedLogits(const BandedLogits&) = delete;
  BandedLogits& operator=(const BandedLogits&) = delete;

  // Otherwise an item has one.
  void take_blocks_in_steps() { steps_ = std::min<int64_t>(variant.knobs.steps, blocks()); }
  int64_t most_planes() const { return kMaxKernelIndex / slots(); }

  size_t table_bytes() const;
  void fill_tables(std::byte* scratch);
  // For a launch over some planes, each of which takes so many classes.
  BandedGroup arguments(const Buffer& source, int64_t planes, int64_t classes) const;

 private:
  const Variant& choose(const Need& need, bool is_narrow) const;
  // The most sources that so many neighbours read.
  int64_t taps(int axis, int64_t neighbours) const;
  TableShapes shapes() const;
  // Whether an axis's table is the product of two.
  bool is_composed(int axis) const { return detour_ && axis < problem_.source.rank() - 2; }
  void compose(int axis, std::byte* table);
  int64_t blocks() const;  // in a plane
  int64_t slots() const;

  Call& call_;
  const Problem& problem_;
  const std::optional<Detour>& detour_;
  Problem before_, last_;  // the resizes

 public:
  const Variant& variant;

 private:
  std::optional<Tables> tables_before_;
  Tables last_tables_;
  std::array<Buffer, 3> composed_;
  std::array<int, 3> taps_{};
  int64_t steps_ = 1;
};

}  // namespace halokern::detail
