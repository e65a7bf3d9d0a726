#pragma once

#include "runtime/planning/lines/preparation.h"

namespace halokern::detail::pictures {

inline void check_size(const Call& call, std::string_view name, PictureSize size,
                       int64_t longest = kLongestSide) {
  const Dims sides = {size.height, size.width};
  if (std::min(size.height, size.width) < 1)
    call.fail(ErrorCode::InvalidArgument, name, " must not be empty, got the size ", sides);
  if (std::max(size.height, size.width) > longest)
    call.fail(ErrorCode::LimitExceeded, name, " may have sides of ", longest, ", got ", sides);
}

}  // namespace halokern::detail::pictures
