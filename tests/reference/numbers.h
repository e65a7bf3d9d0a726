// Storage types and the accuracy table, written apart from the library's own conversions.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "halokern/tensor.h"

namespace halokern::reference {

using Values = std::vector<double>;

double decode(DType type, const void* element);
// Rounds to nearest even; integers saturate.
void encode(DType type, double value, void* element);
double rounded(DType type, double value);
// To the compute type of `type`.
double in_compute_type(DType type, double value);

double epsilon(DType type);          // of the compute type
double smallest_normal(DType type);  // of the compute type
double ulp(DType type, double value);

struct Expected {
  double value;
  double tolerance;                // in the compute type; `Exact` wants the very bits
  bool any_if_not_finite = false;  // infinity may turn into NaN

  static constexpr double kExact = -1;
};

// Describes the first element that misses. Rounding to a narrow type adds 1 ulp of its own.
std::optional<std::string> first_mismatch(DType type, std::span<const double> actual,
                                          std::span<const Expected> expected);

}  // namespace halokern::reference
