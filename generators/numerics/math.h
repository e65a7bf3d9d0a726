// Elementary functions in float32 and float64 that vectorise, and are right for NaN, infinities
// and subnormals. Halide's own are neither on every target.
#pragma once

#include <Halide.h>

#include <functional>
#include <string>
#include <vector>

namespace halokern::gen {

// True where the code is compiled for CUDA. It folds away in lowering.
Halide::Expr on_cuda();
Halide::Expr intrinsic(Halide::Type type, const std::string& name,
                       const std::vector<Halide::Expr>& arguments);

namespace math {

using Halide::Expr;

// `value` in the type of `like`. A C++ literal would be rounded to float32 first.
Expr constant(const Expr& like, double value);
Expr nan(const Expr& like);

// These keep NaN, which min and max do not.
Expr at_least(const Expr& x, double bound);
Expr at_most(const Expr& x, double bound);
Expr magnitude(const Expr& x);
// One instruction, which gives either of them if one is NaN.
Expr larger(const Expr& a, const Expr& b);
// a * b + c. Fused on CUDA and from AVX2 on.
Expr multiply_add(const Expr& a, const Expr& b, const Expr& c);
// A coefficient of 0 drops its term, so that an infinite one gives the limit.
Expr times(const Expr& coefficient, const Expr& term);
// The sum of term(i) for i in [begin, end), as a balanced tree.
Expr tree_sum(int begin, int end, const std::function<Expr(int)>& term);
// a / b to 2 ulp, for a normal b of at most 2^126.
Expr divide(const Expr& a, const Expr& b);

// 1 / sqrt(x) to 2 ulp. A subnormal x may count as 0.
Expr inverse_root(const Expr& x);

// log(1 + u) for u in [-1/2, 1].
Expr log1p_near_zero(const Expr& u);
// -log(1 - u) for u in [0, 1/2].
Expr minus_log1m(const Expr& u);
// -log(x) for x in [0, 1/2].
Expr minus_log_below_half(const Expr& x, bool may_be_subnormal);
// log(x) for a finite x >= 2.
Expr log_from_two(const Expr& x);
// exp(x) for x <= 0. Subnormal results may be flushed.
Expr exp_of_negative(const Expr& x);
// The same for a term beside 1, where an error of |x| ulp is under one of that.
Expr rough_exp_of_negative(const Expr& x);
// exp(x) - 1 for x <= 0.
Expr expm1_of_negative(const Expr& x);
// The standard normal distribution's mass beyond a finite x >= 0, over exp(-x^2 / 2).
Expr normal_tail_ratio(const Expr& x);
// That mass itself, for a float32 x in [0, reach]. It has 17 good bits for a reach of 6, and 14 for
// the longest, 13, where it falls to 0.
Expr rough_normal_tail(const Expr& x, double reach);
// The same for the slope of x times that mass.
Expr rough_normal_tail_slope(const Expr& x, double reach);
// To within |x| + 4 ulp. Subnormal results may be flushed.
Expr rough_sigmoid(const Expr& x);
Expr tanh(const Expr& x);
// sin(pi x), for a float64 x below 2^31.
Expr sin_of_half_turns(const Expr& x);

// The functions of x that come from one exp(-|x|), with no overflow and no cancellation.
class Logistic {
 public:
  explicit Logistic(const Expr& x);
  // The same for -x.
  Logistic mirrored() const;

  Expr sigmoid() const;
  Expr slope() const;  // of the sigmoid
  Expr softplus() const;
  Expr bend() const;  // what softplus adds to max(x, 0)

 private:
  Expr share() const;

  Expr x_, decay_;
};

}  // namespace math
}  // namespace halokern::gen
