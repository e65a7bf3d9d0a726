#include "runtime/cpu/traffic.h"

#include <unistd.h>

#include <algorithm>
#include <cstring>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "runtime/cpu/hardware.h"

namespace halokern::detail::cpu {
namespace {

constexpr std::int64_t kLeastPrefetchedBytes = 4 << 20;
// Fewer cores wait for their own queues and not for the memory, and then streaming is slower.
constexpr int kLeastStreamingThreads = 6;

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

Traffic traffic_for(std::int64_t prefetchable, std::int64_t streamable, int threads) {
  if (streamable >= least_streamed_bytes() &&
      (threads > 0 ? threads : allowed_cores()) >= kLeastStreamingThreads)
    return Traffic::Streamed;
  return prefetchable >= kLeastPrefetchedBytes ? Traffic::Prefetched : Traffic::Cached;
}

void prefetch(std::uintptr_t address, int bytes) {
  for (int i = 0; i < bytes; i += kCacheLineBytes)
    __builtin_prefetch(reinterpret_cast<const void*>(address + i), 0, /*locality=*/2);
}

#if defined(__x86_64__)

// Neighbouring calls fill each other's lines, which a plain store to the same line would undo.
// Each store is as wide as its address allows, since narrow ones fill a core's queue.
[[gnu::target("avx")]] void stream(void* to, const void* from, int bytes) {
  auto* target = static_cast<char*>(to);
  const auto* source = static_cast<const char*>(from);
  const auto address = reinterpret_cast<std::uintptr_t>(to);
  if ((address | bytes) % 4 != 0) return static_cast<void>(std::memcpy(to, from, bytes));

  for (int i = 0; i < bytes;) {
    auto fits = [&](int width) { return (address + i) % width == 0 && i + width <= bytes; };
    if (fits(32)) {
      for (; i + 32 <= bytes; i += 32) {
        _mm256_stream_si256(reinterpret_cast<__m256i*>(target + i),
                            _mm256_loadu_si256(reinterpret_cast<const __m256i*>(source + i)));
      }
    } else if (fits(16)) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + i),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + i)));
      i += 16;
    } else {
      int word = 0;
      std::memcpy(&word, source + i, 4);
      _mm_stream_si32(reinterpret_cast<int*>(target + i), word);
      i += 4;
    }
  }
}

void finish_streaming() { _mm_sfence(); }

#else

void stream(void* to, const void* from, int bytes) { std::memcpy(to, from, bytes); }
void finish_streaming() {}

#endif

void make_room(Run& run, char* held, std::int64_t address, int bytes) {
  auto line_of = [](std::int64_t at) { return at - at % kCacheLineBytes; };
  const std::int64_t begin = run.address, end = begin + run.size;
  const bool continues = begin <= address && address <= end && end <= address + bytes;
  // The line that the store begins in is not whole yet, and so stays.
  const std::int64_t count = (continues ? std::max(line_of(address), begin) : end) - begin;

  // Other tasks may write the rest of the first and the last line, so those go through the cache.
  const std::int64_t head = std::min(count, line_of(begin + kCacheLineBytes - 1) - begin);
  const std::int64_t tail = head + line_of(count - head);
  auto* to = reinterpret_cast<char*>(begin);
  std::copy(held, held + head, to);
  stream(to + head, held + head, static_cast<int>(tail - head));
  std::copy(held + tail, held + count, to + tail);

  run.address = continues ? begin + count : address;
  run.size = address - run.address;
  std::memmove(held, held + count, run.size);
}

}  // namespace halokern::detail::cpu
