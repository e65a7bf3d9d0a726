#include "tests/operators/property/trial.h"

#include <cmath>

namespace halokern::property {

double Operand::at(int64_t index, const Dims& to) const {
  int64_t own = 0, stride = 1;
  for (int back = 1; back <= rank(); ++back) {
    const int64_t size = shape()[rank() - back], full = to[to.size() - back];
    own += index % full % size * stride;
    index /= full;
    stride *= size;
  }
  return values.at(own);
}

Dims Trial::shape(int rank) {
  Dims lengths;
  while (lengths.size() < rank) lengths.push_back(length(rank));
  return lengths;
}

Dims Trial::any_shape() { return shape(static_cast<int>(between(0, one_in(8) ? kMaxRank : 5))); }

DType Trial::float_type() { return one_of({DType::F32, DType::F16, DType::BF16, DType::F64}); }

double Trial::scalar(double usual) {
  if (!one_in(4)) return usual;
  return one_of<double>({0, 1, -usual, 2.5, -0.7, 1e-3, INFINITY, -INFINITY, NAN});
}

}  // namespace halokern::property
