#include "runtime/numbers.h"

#include <algorithm>
#include <cmath>

namespace halokern::detail {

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

}  // namespace halokern::detail
