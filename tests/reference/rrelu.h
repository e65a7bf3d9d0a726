// RReLU's noise.
#pragma once

#include <array>

#include "halokern/rrelu.h"
#include "tests/reference/numbers.h"

namespace halokern::reference {

inline std::array<std::uint32_t, 4> philox(std::array<std::uint32_t, 4> counter,
                                           std::uint64_t seed) {
  auto key0 = static_cast<std::uint32_t>(seed);
  auto key1 = static_cast<std::uint32_t>(seed >> 32);
  for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
    const std::uint64_t a = std::uint64_t{0xD2511F53} * counter[0];
    const std::uint64_t b = std::uint64_t{0xCD9E8D57} * counter[2];
    counter = {
        static_cast<std::uint32_t>(b >> 32) ^ counter[1] ^ key0, static_cast<std::uint32_t>(b),
        static_cast<std::uint32_t>(a >> 32) ^ counter[3] ^ key1, static_cast<std::uint32_t>(a)};
  }
  return counter;
}

// The factor that training applies to the element with this row-major index.
inline double rrelu_noise(DType type, double x, std::uint64_t index, const RReluOptions& options) {
  if (!(x <= 0)) return 1;
  const std::uint64_t element = options.first_index + index;
  auto word = [](std::uint64_t value) { return static_cast<std::uint32_t>(value); };
  const std::uint32_t bits = philox({word(options.offset), word(options.offset >> 32),
                                     word(element / 4), word(element / 4 >> 32)},
                                    options.seed)[element % 4];
  auto step = [&](double value) { return in_compute_type(type, value); };
  const double range = step(step(options.upper) - step(options.lower));
  return rounded(type, step(step(options.lower) + step((bits >> 8) * 0x1p-24 * range)));
}

}  // namespace halokern::reference
