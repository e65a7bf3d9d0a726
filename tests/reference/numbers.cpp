#include "tests/reference/numbers.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <sstream>

namespace halokern::reference {
namespace {

struct Format {
  int fraction_bits, bias;
  int exponent_ones() const { return 2 * bias + 1; }
};

Format format_of(DType type) {
  if (type == DType::F16) return {10, 15};
  if (type == DType::BF16) return {7, 127};
  return type == DType::F64 ? Format{52, 1023} : Format{23, 127};
}

double decode_16_bits(Format format, std::uint16_t bits) {
  const int exponent = (bits & 0x7fff) >> format.fraction_bits;
  const int fraction = bits & ((1 << format.fraction_bits) - 1);
  double magnitude = std::ldexp(fraction + (exponent > 0 ? 1 << format.fraction_bits : 0),
                                std::max(exponent, 1) - format.bias - format.fraction_bits);
  if (exponent == format.exponent_ones()) magnitude = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -magnitude : magnitude;
}

std::uint16_t encode_16_bits(Format format, double value) {
  const int infinity = format.exponent_ones() << format.fraction_bits;
  if (std::isnan(value)) return 0x7fff;
  const double magnitude = std::min(std::abs(value), 0x1p200);
  const int exponent = std::max(magnitude == 0 ? -1000 : std::ilogb(magnitude), 1 - format.bias);
  const auto steps =
      static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.fraction_bits - exponent)));
  const int bits =
      std::min(((exponent + format.bias - 1) << format.fraction_bits) + steps, infinity);
  return static_cast<std::uint16_t>(bits | (std::signbit(value) ? 0x8000 : 0));
}

// Calls `use` with a value of the C++ type that stores `type`.
template <class Use>
auto with_storage(DType type, Use use) {
  switch (type) {
    case DType::F32:
      return use(float{});
    case DType::F64:
      return use(double{});
    case DType::U8:
      return use(std::uint8_t{});
    case DType::I8:
      return use(std::int8_t{});
    case DType::I16:
      return use(std::int16_t{});
    case DType::I32:
      return use(std::int32_t{});
    case DType::I64:
      return use(std::int64_t{});
    case DType::Bool:
      return use(bool{});
    default:
      return use(std::uint16_t{});
  }
}

bool matches(DType type, double actual, const Expected& expected) {
  const double want = rounded(type, expected.value);
  if (expected.any_if_not_finite && !std::isfinite(expected.value)) return !std::isfinite(actual);
  if (std::isnan(want) || std::isnan(actual)) return std::isnan(want) && std::isnan(actual);
  if (expected.tolerance == Expected::kExact)
    return actual == want && std::signbit(actual) == std::signbit(want);
  if (actual == want) return true;

  // uint8 is rounded once, so only a value beside a tie may go either way.
  const double slack = expected.tolerance + (size_of(type) == 2 ? ulp(type, expected.value) : 0);
  if (type == DType::U8 || std::isinf(actual)) {
    return actual >= rounded(type, expected.value - slack) &&
           actual <= rounded(type, expected.value + slack);
  }
  return std::isfinite(expected.value) && std::abs(actual - expected.value) <= slack;
}

}  // namespace

double decode(DType type, const void* element) {
  return with_storage(type, [&]<class T>(T stored) {
    std::memcpy(&stored, element, sizeof stored);
    if constexpr (std::is_same_v<T, std::uint16_t>) return decode_16_bits(format_of(type), stored);
    return static_cast<double>(stored);
  });
}

void encode(DType type, double value, void* element) {
  with_storage(type, [&]<class T>(T stored) {
    if constexpr (std::is_same_v<T, std::uint16_t>) {
      stored = encode_16_bits(format_of(type), value);
    } else if constexpr (std::is_floating_point_v<T>) {
      stored = static_cast<T>(value);
    } else {
      const double most = std::min(static_cast<double>(std::numeric_limits<T>::max()), 0x1p62);
      stored = static_cast<T>(
          std::clamp<double>(std::nearbyint(value), std::numeric_limits<T>::min(), most));
    }
    std::memcpy(element, &stored, sizeof stored);
  });
}

double rounded(DType type, double value) {
  std::uint64_t element = 0;
  encode(type, value, &element);
  return decode(type, &element);
}

double in_compute_type(DType type, double value) {
  return type == DType::F64 ? value : static_cast<float>(value);
}

double epsilon(DType type) { return type == DType::F64 ? 0x1p-52 : 0x1p-23; }

double smallest_normal(DType type) { return type == DType::F64 ? 0x1p-1022 : 0x1p-126; }

double ulp(DType type, double value) {
  const Format format = format_of(type);
  if (!std::isfinite(value)) return 0;
  const int exponent = std::max(value == 0 ? -2000 : std::ilogb(value), 1 - format.bias);
  return std::ldexp(1.0, exponent - format.fraction_bits);
}

std::optional<std::string> first_mismatch(DType type, std::span<const double> actual,
                                          std::span<const Expected> expected) {
  if (actual.size() != expected.size()) return "the sizes differ";
  for (size_t i = 0; i < actual.size(); ++i) {
    if (matches(type, actual[i], expected[i])) continue;
    std::ostringstream text;
    text.precision(17);
    text << name_of(type) << " element " << i << " of " << actual.size() << " is " << actual[i]
         << ", not " << expected[i].value << " within " << std::max(expected[i].tolerance, 0.0);
    return text.str();
  }
  return std::nullopt;
}

}  // namespace halokern::reference
