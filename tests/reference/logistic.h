// What the references of the activations and of the losses share.
#pragma once

#include <algorithm>
#include <cmath>

namespace halokern::reference {

inline long double sigmoid(long double x) { return 1 / (1 + std::exp(-x)); }
inline long double softplus(long double x) {
  return std::max(x, 0.0L) + std::log1p(std::exp(-std::abs(x)));
}

}  // namespace halokern::reference
