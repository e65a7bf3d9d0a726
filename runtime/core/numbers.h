#pragma once

#include <algorithm>
#include <cstdint>

#include "halokern/tensor.h"

namespace halokern::detail {

using std::int64_t;

constexpr int64_t divide_up(int64_t value, int64_t divisor) {
  return (value + divisor - 1) / divisor;
}
constexpr int64_t round_up(int64_t value, int64_t unit) { return divide_up(value, unit) * unit; }
// The size that cuts `total` into as few equal parts as `most` allows.
constexpr int64_t even_share(int64_t total, int64_t most) {
  return divide_up(total, divide_up(total, std::max<int64_t>(most, 1)));
}

constexpr bool is_16_bit_float(DType type) { return type == DType::F16 || type == DType::BF16; }
constexpr bool is_float(DType type) {
  return is_16_bit_float(type) || type == DType::F32 || type == DType::F64;
}
constexpr DType compute_type(DType type) { return type == DType::F64 ? DType::F64 : DType::F32; }

// `value` as a kernel would store it: through the compute type, to nearest even.
double round_to(DType type, double value);
// The bits that a kernel would store. Integers saturate, and take NaN for 0.
std::uint64_t bits_of(DType type, double value);

}  // namespace halokern::detail
