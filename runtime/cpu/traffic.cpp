#include "runtime/cpu/traffic.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#if defined(__x86_64__)
#include <emmintrin.h>
#endif

namespace halokern::detail::cpu {
namespace {

constexpr std::int64_t kLeastPrefetchedBytes = 4 << 20;

// An output that stays in the last-level cache saves its reader more than streaming saves us.
// Beside an input it has half of that cache, and less on a server that others share.
std::int64_t least_streamed_bytes() {
  constexpr std::int64_t kLeast = 8 << 20, kMost = 48 << 20;
#if defined(__x86_64__) && defined(_SC_LEVEL3_CACHE_SIZE)
  static const std::int64_t cache = sysconf(_SC_LEVEL3_CACHE_SIZE);
#else
  constexpr std::int64_t cache = 0;
#endif
  return cache > 0 ? std::clamp(cache / 2, kLeast, kMost) : kMost;
}

}  // namespace

Traffic traffic_for(std::int64_t bytes, std::int64_t streamable) {
  if (bytes < kLeastPrefetchedBytes) return Traffic::Cached;
  return streamable < least_streamed_bytes() ? Traffic::Prefetched : Traffic::Streamed;
}

void prefetch(std::uintptr_t address, int bytes) {
  for (int i = 0; i < bytes; i += kCacheLineBytes)
    __builtin_prefetch(reinterpret_cast<const void*>(address + i), 0, /*locality=*/2);
}

#if defined(__x86_64__)

// Neighbouring calls fill each other's lines, which a plain store to the same line would undo.
void stream(void* to, const void* from, int bytes) {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  const auto address = reinterpret_cast<std::uintptr_t>(to);
  if ((address | bytes) % 4 != 0) return static_cast<void>(std::memcpy(to, from, bytes));

  int i = 0;
  auto stream_words_until = [&](int end) {
    for (int word = 0; i < end; i += 4) {
      std::memcpy(&word, source + i, 4);
      _mm_stream_si32(reinterpret_cast<int*>(target + i), word);
    }
  };
  stream_words_until(std::min(static_cast<int>(-address % 16), bytes));
  for (; i + 16 <= bytes; i += 16) {
    _mm_stream_si128(reinterpret_cast<__m128i*>(target + i),
                     _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + i)));
  }
  stream_words_until(bytes);
}

void finish_streaming() { _mm_sfence(); }

#else

void stream(void* to, const void* from, int bytes) { std::memcpy(to, from, bytes); }
void finish_streaming() {}

#endif

}  // namespace halokern::detail::cpu
