// Hands out the parts of a call's scratch memory, which it takes all at once.
#pragma once

#include <utility>

#include "runtime/core/call.h"
#include "runtime/core/chunks.h"

namespace halokern::detail {

// In a dry run there is no memory, and every part is null.
class Arena {
 public:
  explicit Arena(void* memory) : next_(static_cast<std::byte*>(memory)) {}

  // The size of a part after which the next one starts on a cache line.
  static size_t padded(size_t bytes) {
    return round_up(static_cast<int64_t>(bytes), cpu::kCacheLineBytes);
  }
  static size_t padded(const ConstTensorView& dense) {
    return padded(dense.element_count() * size_of(dense.dtype()));
  }

  std::byte* take(size_t bytes) {
    return std::exchange(next_, next_ != nullptr ? next_ + bytes : nullptr);
  }
  // For what lays out its own parts.
  std::byte* rest() const { return next_; }

 private:
  std::byte* next_;
};

// Takes the call's scratch memory, as parts of these sizes.
template <class... Sizes>
auto split_scratch(Call& call, Sizes... sizes) {
  Arena arena(call.scratch((Arena::padded(sizes) + ...)));
  return std::array{arena.take(Arena::padded(sizes))...};
}

}  // namespace halokern::detail
