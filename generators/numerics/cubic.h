// Keys' cubic with the coefficient `a`, at a distance d from its centre. Its inner piece holds for
// d in [0, 1], and its outer one for d in [1, 2].
#pragma once

#include <Halide.h>

namespace halokern::gen::cubic {

using Halide::Expr;

inline constexpr float kSharp = -0.75F;  // PyTorch's and OpenCV's

inline Expr inner(const Expr& d, const Expr& a) { return ((a + 2) * d - (a + 3)) * d * d + 1; }
inline Expr outer(const Expr& d, const Expr& a) { return (((d - 5) * d + 8) * d - 4) * a; }

inline Expr inner_slope(const Expr& d, const Expr& a) {
  return (3 * (a + 2) * d - 2 * (a + 3)) * d;
}
inline Expr outer_slope(const Expr& d, const Expr& a) { return ((3 * d - 10) * d + 8) * a; }

}  // namespace halokern::gen::cubic
