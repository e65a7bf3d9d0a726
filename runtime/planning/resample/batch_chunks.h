// Cuts a resampling into runs of images or planes, so that a plan's intermediate tensors do not
// grow with the batch. All chunks have one shape: the last moves inwards, and writes some planes
// again.
#pragma once

#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

class BatchChunks {
 public:
  // The whole would need `bytes` for its intermediates.
  BatchChunks(const Problem& whole, size_t bytes);

  int64_t count() const { return count_; }
  // The source and the target.
  std::array<ConstTensorView, 2> operator[](int64_t index) const;

  // A dry run learns all from the first.
  template <class Visit>
  void for_each(const Call& call, Visit visit) const {
    for (int64_t index = 0; index < (call.is_dry_run() ? 1 : count_); ++index) {
      const auto [source, target] = (*this)[index];
      visit(whole_.between(source, target));
    }
  }

 private:
  const Problem& whole_;
  Dims sides_;  // along the batch axes and the channels
  int64_t count_ = 1;
};

}  // namespace halokern::detail
