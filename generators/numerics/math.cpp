#include "generators/numerics/math.h"

#include <cmath>
#include <limits>

#include "generators/numerics/fit.h"

namespace halokern::gen {

using namespace Halide;

Expr on_cuda() { return target_has_feature(Target::CUDA); }

Expr intrinsic(Type type, const std::string& name, const std::vector<Expr>& arguments) {
  return Internal::Call::make(type, name, arguments, Internal::Call::PureExtern);
}

namespace math {
namespace {

constexpr double kLn2 = 0.693147180559945309417;
constexpr double kLog2E = 1.442695040888963407360;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The layout of an IEEE type, and how many terms of each series its precision needs.
struct Format {
  Type bits;
  int fraction_bits;
  int bias;
  int atanh_terms;
  int exp_terms;
  int tail_terms;
  double ln2_high;  // has enough trailing zeros for an exact product with any exponent
  double ln2_low;
};

Format format_of(const Expr& x) {
  if (x.type().bits() == 32) return {Int(32), 23, 127, 5, 5, 10, 0.693359375, kLn2 - 0.693359375};
  return {Int(64), 52, 1023, 11, 11, 23, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
}

Expr bits_of(const Expr& x) { return reinterpret(format_of(x).bits, x); }
Expr sign_bit_of(const Expr& x) { return format_of(x).bits.min(); }

Expr polynomial(const Expr& x, const std::vector<double>& coefficients) {
  Expr sum = constant(x, coefficients.back());
  for (auto c = coefficients.rbegin() + 1; c != coefficients.rend(); ++c) {
    sum = multiply_add(sum, x, constant(x, *c));
  }
  return sum;
}

// A CPU would wait for one long chain of operations, so it takes the even and odd terms apart.
Expr long_polynomial(const Expr& x, const std::vector<double>& coefficients) {
  std::array<std::vector<double>, 2> halves;
  for (size_t i = 0; i < coefficients.size(); ++i) halves[i % 2].push_back(coefficients[i]);
  return select(on_cuda(), polynomial(x, coefficients),
                multiply_add(polynomial(x * x, halves[1]), x, polynomial(x * x, halves[0])));
}

// CUDA's special-function unit serves float32 only.
Expr prefer_hardware(const Expr& portable, const std::function<Expr()>& hardware) {
  return portable.type() == Float(32) ? select(on_cuda(), hardware(), portable) : portable;
}

Expr special_function(const std::string& name, const Expr& x) {
  return intrinsic(Float(32), "llvm.nvvm." + name, {x});
}

// This is log((1 + z) / (1 - z)), and |z| <= 1/3 keeps the series short.
Expr twice_atanh(const Expr& z) {
  const auto series = [](long double square) {
    return 2 * std::atanh(std::sqrt(square)) / std::sqrt(square);
  };
  return z * polynomial(z * z, fit(series, 0, 1.0 / 9, format_of(z).atanh_terms));
}

Expr portable_log(const Expr& x, bool may_be_subnormal) {
  const Format format = format_of(x);
  const int shift = format.fraction_bits;
  Expr subnormal = x < constant(x, std::ldexp(1.0, 1 - format.bias)) && may_be_subnormal;
  Expr bits = reinterpret(format.bits, select(subnormal, x * constant(x, std::exp2(shift)), x));

  // x = mantissa * 2^exponent, with the mantissa in [3/4, 3/2).
  Expr exponent = (bits - reinterpret(format.bits, constant(x, 0.75))) >> shift;
  Expr mantissa = reinterpret(x.type(), bits - (exponent << shift));
  Expr power = cast(x.type(), cast<int32_t>(exponent) - select(subnormal, shift, 0));
  Expr result = multiply_add(power, constant(x, kLn2), log1p_near_zero(mantissa - 1));
  return select(x == 0, constant(x, -kInfinity), result);
}

// Adding this rounds to an integer, and leaves it, biased, in the low bits.
Expr rounder_for(const Expr& x) {
  return constant(x, std::ldexp(1.5, format_of(x).fraction_bits) + format_of(x).bias);
}

// 2 to the integer that the rounder left in `shifted`, or 0 just below the normal numbers.
Expr power_of_two(const Expr& shifted) {
  const Type type = shifted.type();
  return reinterpret(type, reinterpret(UInt(type.bits()), shifted)
                               << format_of(shifted).fraction_bits);
}

// exp(x) = scale * (1 + growth), where the scale is a power of two.
struct Exponential {
  Expr scale, growth;
};

Exponential split_exponential(const Expr& x) {
  const Format format = format_of(x);
  Expr rounder = rounder_for(x);
  Expr shifted = multiply_add(x, constant(x, kLog2E), rounder);
  Expr power = shifted - rounder;
  Expr rest = multiply_add(power, constant(x, -format.ln2_low),
                           multiply_add(power, constant(x, -format.ln2_high), x));
  const auto curve = [](long double r) { return (std::expm1(r) - r) / (r * r); };
  return {
      power_of_two(shifted),
      multiply_add(rest * rest, polynomial(rest, fit(curve, -0.35, 0.36, format.exp_terms)), rest)};
}

Expr portable_exp(const Expr& x) {
  const auto [scale, growth] = split_exponential(x);
  return select(x < constant(x, (1 - format_of(x).bias) * kLn2), 0,
                multiply_add(growth, scale, scale));
}

Expr hardware_exp(const Expr& unbounded) {
  Expr x = at_least(unbounded, -128);
  Expr power = x * constant(x, kLog2E);
  // The rounding of `power` would cost |x| ulp; put back what it dropped.
  const auto ln2_high = static_cast<float>(kLn2);
  Expr rest = multiply_add(power, constant(x, ln2_high - kLn2), multiply_add(power, -ln2_high, x));
  Expr estimate = special_function("ex2.approx.ftz.f", power);
  return multiply_add(estimate, rest, estimate);
}

Expr rough_exp2(const Expr& power) {
  const auto exp2 = [](long double r) { return std::exp2(r); };
  Expr shifted = power + rounder_for(power);
  Expr rest = power - (shifted - rounder_for(power));
  return power_of_two(shifted) * polynomial(rest, fit(exp2, -0.5, 0.5, 5));
}

long double normal_tail(long double a) { return std::erfc(a / std::sqrt(2.0L)) / 2; }

// Near 0 the quotient would cancel, and a short series takes over.
Expr hardware_tanh(const Expr& x) {
  constexpr double kNear = 0.6;
  const auto ratio = [](long double square) {
    return (std::tanh(std::sqrt(square)) / std::sqrt(square) - 1) / square;
  };
  Expr square = x * x;
  Expr near = x * multiply_add(square, polynomial(square, fit(ratio, 0, kNear * kNear, 4)), 1.0F);
  Expr growth = special_function("ex2.approx.ftz.f", magnitude(x) * constant(x, 2 * kLog2E));
  Expr far = multiply_add(special_function("rcp.approx.ftz.f", growth + 1), -2.0F, 1.0F);
  return select(square < constant(x, kNear * kNear), near,
                intrinsic(Float(32), "llvm.copysign.f32", {far, x}));
}

}  // namespace

Expr constant(const Expr& like, double value) { return Internal::make_const(like.type(), value); }

Expr nan(const Expr& like) { return constant(like, std::numeric_limits<double>::quiet_NaN()); }

Expr at_least(const Expr& x, double bound) {
  return select(x < constant(x, bound), constant(x, bound), x);
}

Expr at_most(const Expr& x, double bound) {
  return select(x > constant(x, bound), constant(x, bound), x);
}

// Halide's abs flushes subnormals on CUDA, and on a CPU may be a comparison and a select.
Expr magnitude(const Expr& x) {
  const std::string name = "llvm.fabs.f" + std::to_string(x.type().bits());
  return select(on_cuda(), intrinsic(x.type(), name, {x}),
                reinterpret(x.type(), bits_of(x) & ~sign_bit_of(x)));
}

// Halide calls it lane by lane, and LLVM puts the lanes together again.
Expr larger(const Expr& a, const Expr& b) {
  const std::string name = "llvm.maxnum.f" + std::to_string(a.type().bits());
  return select(on_cuda(), intrinsic(a.type(), name, {a, b}), max(a, b));
}

Expr multiply_add(const Expr& a, const Expr& b, const Expr& c) {
  const std::string name = "llvm.fma.f" + std::to_string(a.type().bits());
  return select(on_cuda() || target_has_feature(Target::FMA), intrinsic(a.type(), name, {a, b, c}),
                a * b + c);
}

Expr times(const Expr& coefficient, const Expr& term) {
  if (Internal::is_const_one(coefficient)) return term;
  return select(coefficient == 0, 0, coefficient * term);
}

Expr tree_sum(int begin, int end, const std::function<Expr(int)>& term) {
  if (end - begin == 1) return term(begin);
  const int middle = (begin + end) / 2;
  return tree_sum(begin, middle, term) + tree_sum(middle, end, term);
}

Expr inverse_root(const Expr& x) {
  Expr root = intrinsic(x.type(), "llvm.sqrt.f" + std::to_string(x.type().bits()), {x});
  return prefer_hardware(1 / root, [&] { return special_function("rsqrt.approx.ftz.f", x); });
}

Expr divide(const Expr& a, const Expr& b) {
  return prefer_hardware(a / b, [&] { return a * special_function("rcp.approx.ftz.f", b); });
}

Expr log1p_near_zero(const Expr& u) { return twice_atanh(divide(u, 2 + u)); }
Expr minus_log1m(const Expr& u) { return twice_atanh(divide(u, 2 - u)); }

// The hardware's error is absolute, which is good enough away from 1.
Expr minus_log_below_half(const Expr& x, bool may_be_subnormal) {
  const char* log2 = may_be_subnormal ? "lg2.approx.f" : "lg2.approx.ftz.f";
  return prefer_hardware(-portable_log(x, may_be_subnormal),
                         [&] { return special_function(log2, x) * constant(x, -kLn2); });
}

Expr log_from_two(const Expr& x) {
  return prefer_hardware(portable_log(x, /*may_be_subnormal=*/false), [&] {
    return special_function("lg2.approx.ftz.f", x) * constant(x, kLn2);
  });
}

Expr rough_exp_of_negative(const Expr& x) {
  return prefer_hardware(portable_exp(x), [&] {
    return special_function("ex2.approx.ftz.f", x * constant(x, kLog2E));
  });
}

Expr exp_of_negative(const Expr& x) {
  return prefer_hardware(portable_exp(x), [&] { return hardware_exp(x); });
}

Expr expm1_of_negative(const Expr& x) {
  const auto [scale, growth] = split_exponential(at_least(x, -64));
  return multiply_add(scale, growth, scale - 1);
}

// The ratio falls like 1 / x. What remains is smooth in t, which maps all x >= 0 into [-1, 1).
Expr normal_tail_ratio(const Expr& x) {
  constexpr double kPivot = 4;
  const double largest = x.type().bits() == 32 ? 15 : 39;  // exp(-x^2 / 2) is 0 from here on
  const auto remainder = [](long double t) {
    const long double a = kPivot * (1 + t) / (1 - t);
    return normal_tail(a) * std::exp(a * a / 2) * (a + kPivot);
  };
  Expr inverse = divide(constant(x, 1), x + constant(x, kPivot));
  Expr t = (x - constant(x, kPivot)) * inverse;
  const double last = (largest - kPivot) / (largest + kPivot);
  return inverse * long_polynomial(t, fit(remainder, -1, last, format_of(x).tail_terms));
}

// The logarithm of the mass is nearly a parabola, so this needs no division.
Expr rough_normal_tail(const Expr& x, double reach) {
  const auto logarithm = [](long double a) { return std::log2(normal_tail(a)); };
  return rough_exp2(long_polynomial(x, fit(logarithm, 0, reach, 10)));
}

// So is that of the slope, once its root is divided out.
Expr rough_normal_tail_slope(const Expr& x, double reach) {
  constexpr long double kRoot = 0.7517915246935644575L;
  const auto logarithm = [](long double a) {
    const long double density = std::exp(-a * a / 2) / std::sqrt(2 * M_PIl);
    return std::log2((normal_tail(a) - a * density) / (kRoot - a));
  };
  const auto root = static_cast<float>(kRoot);
  Expr from_root = (root - x) + static_cast<float>(kRoot - root);
  return from_root * rough_exp2(long_polynomial(x, fit(logarithm, 0, reach, 12)));
}

Logistic::Logistic(const Expr& x) : x_(x), decay_(exp_of_negative(-magnitude(x))) {}

Logistic Logistic::mirrored() const {
  Logistic mirror = *this;
  mirror.x_ = -x_;
  return mirror;
}

Expr Logistic::sigmoid() const { return select(x_ > 0, 1, decay_) * share(); }
Expr Logistic::slope() const { return decay_ * share() * share(); }
Expr Logistic::softplus() const { return at_least(x_, 0) + bend(); }
Expr Logistic::bend() const { return log1p_near_zero(decay_); }
Expr Logistic::share() const { return divide(constant(x_, 1), 1 + decay_); }

Expr rough_sigmoid(const Expr& x) {
  return prefer_hardware(Logistic(x).sigmoid(), [&] {
    Expr growth = special_function("ex2.approx.ftz.f", x * constant(x, -kLog2E));
    return special_function("rcp.approx.ftz.f", 1 + growth);
  });
}

// Unfused, so that every device gives the same bits.
Expr sin_of_half_turns(const Expr& x) {
  constexpr int kTerms = 11;  // of Taylor's series, for a quarter turn
  std::array<long double, kTerms> terms = {M_PIl};
  for (int i = 1; i < kTerms; ++i) terms[i] = -terms[i - 1] * M_PIl * M_PIl / (2 * i * (2 * i + 1));
  Expr whole = floor(x + 0.5F), rest = x - whole, sum = constant(x, 0);
  for (int i = kTerms - 1; i >= 0; --i)
    sum = sum * (rest * rest) + constant(x, static_cast<double>(terms[i]));
  return select((cast<int>(whole) & 1) == 0, rest, 0 - rest) * sum;
}

Expr tanh(const Expr& x) {
  Expr drop = expm1_of_negative(-2 * magnitude(x));
  Expr size = divide(0 - drop, 2 + drop);
  return prefer_hardware(reinterpret(x.type(), bits_of(size) | (bits_of(x) & sign_bit_of(x))),
                         [&] { return hardware_tanh(x); });
}

}  // namespace math
}  // namespace halokern::gen
