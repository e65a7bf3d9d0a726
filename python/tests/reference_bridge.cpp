// The C++ tests' interpolation reference, for ctypes.
#include "tests/reference/interpolate.h"

// `shapes` holds the input's shape and then the output's, and `factors` none or one an axis.
extern "C" void reference_interpolate(const double* source, int64_t count, double* target,
                                      const int64_t* shapes, int rank, const double* factors,
                                      int factor_count, int mode, bool align_corners,
                                      bool antialias, bool backward) {
  using namespace halokern;
  const InterpolateOptions options{static_cast<InterpolationMode>(mode),
                                   align_corners,
                                   antialias,
                                   {factors, factors + factor_count}};
  for (const reference::Expected& expected :
       reference::interpolate(DType::F64, {source, source + count}, std::span(shapes, rank),
                              std::span(shapes + rank, rank), options, backward)) {
    *target++ = expected.value;
  }
}
