// How a call's data passes through a CPU's caches.
#pragma once

#include <cstdint>

namespace halokern::detail::cpu {

inline constexpr int kCacheLineBytes = 64;

enum class Traffic : std::uint8_t {
  Cached,      // plain loads and stores
  Prefetched,  // lines are asked for ahead of their use
  Streamed,    // as well, but the output goes past the caches, and so is not read first
};

}  // namespace halokern::detail::cpu
