#include "runtime/core/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace halokern::detail {
namespace {

template <class Bits, class Real>
std::uint64_t reinterpreted(Real value) {
  Bits bits = 0;
  std::memcpy(&bits, &value, sizeof bits);
  return bits;
}

std::uint64_t float_bits(DType type, double value) {
  if (type == DType::F64) return reinterpreted<std::uint64_t>(value);
  const auto single = static_cast<float>(round_to(type, value));
  if (type != DType::F16)
    return reinterpreted<std::uint32_t>(single) >> (type == DType::BF16 ? 16 : 0);

  const std::uint64_t sign = std::signbit(single) ? 0x8000 : 0;
  if (!std::isfinite(single)) return sign | (std::isnan(single) ? 0x7e00 : 0x7c00);
  const int exponent = single == 0 ? -14 : std::max(std::ilogb(single), -14);
  // The leading 1 of a normal number carries into the exponent.
  const auto significand = static_cast<int>(std::ldexp(std::abs(single), 10 - exponent));
  return sign | static_cast<std::uint64_t>(((exponent + 14) << 10) + significand);
}

}  // namespace

double round_to(DType type, double value) {
  if (type == DType::F64) return value;
  const double single = static_cast<float>(value);
  if (type == DType::F32 || !std::isfinite(single) || single == 0) return single;

  const bool half = type == DType::F16;
  const int exponent = std::max(std::ilogb(single), half ? -14 : -126);
  const double spacing = std::ldexp(1.0, exponent - (half ? 10 : 7));
  const double rounded = single - std::remainder(single, spacing);
  const bool overflows = std::abs(rounded) >= (half ? 0x1p16 : 0x1p128);
  return std::copysign(overflows ? HUGE_VAL : rounded, single);
}

std::uint64_t bits_of(DType type, double value) {
  if (is_float(type)) return float_bits(type, value);
  if (std::isnan(value)) return 0;
  if (type == DType::Bool) return value != 0 ? 1 : 0;
  const double whole = std::nearbyint(value);
  const std::uint64_t top = std::uint64_t{1} << (8 * size_of(type) - 1);
  if (type == DType::U8 || type >= DType::U16) {
    if (whole >= 2 * static_cast<double>(top)) return 2 * top - 1;
    return static_cast<std::uint64_t>(std::max(whole, 0.0));
  }
  if (std::abs(whole) >= static_cast<double>(top)) return whole < 0 ? top : top - 1;
  return static_cast<std::uint64_t>(static_cast<int64_t>(whole)) & (2 * top - 1);
}

}  // namespace halokern::detail
