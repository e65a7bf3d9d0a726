// Polynomials are fitted while the kernels are generated, so no coefficient is typed in.
#pragma once

#include <cmath>
#include <utility>
#include <vector>

namespace halokern::gen {

// Interpolates `f` at the Chebyshev points of [low, high], which is close to the best fit.
// The coefficients start with the constant.
template <class Function>
std::vector<double> fit(Function f, long double low, long double high, int terms) {
  std::vector<long double> points(terms), differences(terms);
  for (int i = 0; i < terms; ++i) {
    points[i] = (low + high + (high - low) * std::cos(std::acos(-1.0L) * (i + 0.5L) / terms)) / 2;
    differences[i] = f(points[i]);
  }
  // Newton's divided differences, which are then multiplied out.
  for (int order = 1; order < terms; ++order) {
    for (int i = terms - 1; i >= order; --i) {
      differences[i] = (differences[i] - differences[i - 1]) / (points[i] - points[i - order]);
    }
  }
  for (int order = terms - 2; order >= 0; --order) {
    for (int i = order; i < terms - 1; ++i) differences[i] -= points[order] * differences[i + 1];
  }
  return {differences.begin(), differences.end()};
}

}  // namespace halokern::gen
