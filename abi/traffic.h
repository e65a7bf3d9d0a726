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

// Bytes that a task has stored one after another, and holds back until they are whole lines.
struct Run {
  // A core streams this much in the background, while it computes the next.
  static constexpr int kCapacity = 1024, kWidestStore = 256;

  std::int64_t address, size;
};

}  // namespace halokern::detail::cpu
