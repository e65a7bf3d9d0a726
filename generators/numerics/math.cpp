#include "generators/numerics/math.h"

#include <cmath>
#include <limits>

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
  double ln2_high;  // has enough trailing zeros for an exact product with any exponent
  double ln2_low;
};

Format format_of(const Expr& x) {
  if (x.type().bits() == 32) return {Int(32), 23, 127, 7, 8, 0.693359375, kLn2 - 0.693359375};
  return {Int(64), 52, 1023, 16, 14, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
}

Expr polynomial(const Expr& x, int terms, const std::function<double(int)>& coefficient) {
  Expr sum = constant(x, coefficient(terms - 1));
  for (int k = terms - 2; k >= 0; --k) sum = multiply_add(sum, x, constant(x, coefficient(k)));
  return sum;
}

// CUDA's special-function unit serves float32 only.
Expr prefer_hardware(const Expr& portable, const std::function<Expr()>& hardware) {
  return portable.type() == Float(32) ? select(on_cuda(), hardware(), portable) : portable;
}

Expr special_function(const std::string& name, const Expr& x) {
  return intrinsic(Float(32), "llvm.nvvm." + name, {x});
}

Expr portable_log(const Expr& x) {
  const Format format = format_of(x);
  const int shift = format.fraction_bits;
  Expr subnormal = x < constant(x, std::ldexp(1.0, 1 - format.bias));
  Expr bits = reinterpret(format.bits, select(subnormal, x * constant(x, std::exp2(shift)), x));

  // x = mantissa * 2^exponent, with the mantissa in [3/4, 3/2).
  Expr exponent = (bits - reinterpret(format.bits, constant(x, 0.75))) >> shift;
  Expr mantissa = reinterpret(x.type(), bits - (exponent << shift));
  Expr power = cast(x.type(), cast<int32_t>(exponent) - select(subnormal, shift, 0));
  Expr result = multiply_add(power, constant(x, kLn2), log1p_near_zero(mantissa - 1));
  return select(x == 0, constant(x, -kInfinity), result);
}

Expr portable_exp(const Expr& x) {
  const Format format = format_of(x);
  // Adding this rounds to an integer, and leaves it, biased, in the low bits.
  Expr rounder = constant(x, std::ldexp(1.5, format.fraction_bits) + format.bias);
  Expr shifted = multiply_add(x, constant(x, kLog2E), rounder);
  Expr power = shifted - rounder;
  Expr rest = multiply_add(power, constant(x, -format.ln2_low),
                           multiply_add(power, constant(x, -format.ln2_high), x));
  Expr scale =
      reinterpret(x.type(), reinterpret(UInt(x.type().bits()), shifted) << format.fraction_bits);
  Expr series = polynomial(rest, format.exp_terms, [](int k) { return 1 / std::tgamma(k + 1); });
  return select(x > constant(x, (1 - format.bias) * kLn2), series * scale, 0);
}

Expr hardware_exp(const Expr& unbounded) {
  Expr x = select(unbounded > -128, unbounded, -128);
  Expr power = x * constant(x, kLog2E);
  // The rounding of `power` would cost |x| ulp; put back what it dropped.
  const auto ln2_high = static_cast<float>(kLn2);
  Expr rest = multiply_add(power, constant(x, ln2_high - kLn2), multiply_add(power, -ln2_high, x));
  Expr estimate = special_function("ex2.approx.ftz.f", power);
  return multiply_add(estimate, rest, estimate);
}

}  // namespace

Expr constant(const Expr& like, double value) { return Internal::make_const(like.type(), value); }

Expr nan(const Expr& like) { return constant(like, std::numeric_limits<double>::quiet_NaN()); }

// Halide's abs flushes subnormals on CUDA.
Expr magnitude(const Expr& x) {
  const std::string name = "llvm.fabs.f" + std::to_string(x.type().bits());
  return select(on_cuda(), intrinsic(x.type(), name, {x}), abs(x));
}

Expr multiply_add(const Expr& a, const Expr& b, const Expr& c) {
  const std::string name = "llvm.fma.f" + std::to_string(a.type().bits());
  return select(on_cuda(), intrinsic(a.type(), name, {a, b, c}), a * b + c);
}

Expr divide(const Expr& a, const Expr& b) {
  return prefer_hardware(a / b, [&] { return a * special_function("rcp.approx.ftz.f", b); });
}

// log(1 + u) = 2 atanh(z) with z = u / (2 + u), and |z| <= 1/3 keeps the series short.
Expr log1p_near_zero(const Expr& u) {
  Expr z = divide(u, 2 + u);
  return z * polynomial(z * z, format_of(u).atanh_terms, [](int k) { return 2.0 / (2 * k + 1); });
}

// The hardware's error is absolute, which is good enough away from 1.
Expr log_below_half(const Expr& x) {
  return prefer_hardware(portable_log(x),
                         [&] { return special_function("lg2.approx.f", x) * constant(x, kLn2); });
}

Expr exp_of_negative(const Expr& x) {
  return prefer_hardware(portable_exp(x), [&] { return hardware_exp(x); });
}

}  // namespace math
}  // namespace halokern::gen
