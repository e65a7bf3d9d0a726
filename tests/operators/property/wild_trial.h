// A trial on tensors that no machine could hold: any sizes, strides, addresses and scalars. The
// checks and the planning must end in an Error or a launch. A sanitizer watches their arithmetic.
#pragma once

#include <span>

namespace halokern::property {

// Returns whether the call was planned as far as a launch.
bool run_wild_trial(std::span<const unsigned char> bytes);

}  // namespace halokern::property
