// The inverse of runtime/cuda/inflate.h.
#pragma once

#include <string>
#include <string_view>

namespace halokern::gen {

// libdeflate's levels.
enum class Effort { Fastest = 1, Smallest = 12 };

std::string deflate(std::string_view text, Effort effort);

}  // namespace halokern::gen
