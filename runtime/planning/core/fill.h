#pragma once

#include "runtime/core/call.h"

namespace halokern::detail {

// Writes these bits to every element.
void fill(Call& call, const ConstTensorView& target, std::uint64_t bits);

}  // namespace halokern::detail
