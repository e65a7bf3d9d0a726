// Turns bytes into choices, so that a seed and a fuzzer can drive the same code.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <span>

namespace halokern::property {

class Choices {
 public:
  // Once the bytes run out, every choice is the first and plainest.
  explicit Choices(std::span<const std::uint8_t> bytes) : bytes_(bytes) {}

  std::uint64_t word(int bytes = 8) {
    std::uint64_t value = 0;
    for (; bytes > 0 && !bytes_.empty(); --bytes) {
      value = value << 8 | bytes_.front();
      bytes_ = bytes_.subspan(1);
    }
    return value;
  }
  // For ranges of a few thousand at most.
  std::int64_t between(std::int64_t low, std::int64_t high) {
    return low + static_cast<std::int64_t>(word(high - low < 64 ? 1 : 2) % (high - low + 1));
  }
  bool one_in(int count) { return between(1, count) == count; }

  template <class T>
  T one_of(std::initializer_list<T> list) {
    return list.begin()[between(0, std::ssize(list) - 1)];
  }

 private:
  std::span<const std::uint8_t> bytes_;
};

}  // namespace halokern::property
