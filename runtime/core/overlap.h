// Whether views share memory. The answers are exact, so interleaved slices do not overlap. Only for
// contrived strides does the search give up, and then it reports an overlap.
#pragma once

#include "halokern/tensor.h"

namespace halokern::detail {

// The limit on a view: far beyond any memory, and low enough that sums of offsets cannot overflow.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 56;

bool overlaps_itself(const ConstTensorView& view);
bool overlap(const ConstTensorView& a, const ConstTensorView& b);
// Each index names the same bytes in both.
bool same_elements(const ConstTensorView& a, const ConstTensorView& b);

}  // namespace halokern::detail
