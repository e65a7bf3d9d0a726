// The activations, one element at a time, given their inputs as they are stored.
#pragma once

#include <array>
#include <string_view>

#include "tests/reference/numbers.h"
#include "tests/reference/rrelu.h"

namespace halokern::reference {

inline Expected exactly(DType type, double value) {
  return {in_compute_type(type, value), Expected::kExact};
}

// The input or the result, the incoming gradient, and the options in their order.
struct Point {
  Point(DType type, double x, double g, std::array<double, 4> options)
      : type(type),
        x(x),
        g(g),
        a(in_compute_type(type, options[0])),
        b(in_compute_type(type, options[1])),
        c(in_compute_type(type, options[2])),
        d(in_compute_type(type, options[3])) {}

  DType type;
  long double x, g, a, b, c, d;
};

struct Activation {
  Expected (*value)(const Point&);
  Expected (*gradient)(const Point&);
  Expected (*gradient_from_result)(const Point&) = nullptr;
};

// Throws if there is none.
const Activation& activation_named(std::string_view name);

}  // namespace halokern::reference
