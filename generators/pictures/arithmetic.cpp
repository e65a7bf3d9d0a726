#include "generators/pictures/arithmetic.h"

namespace halokern::gen::pictures {

using namespace Halide;
using namespace Halide::ConciseCasts;

namespace {

Expr joined(const Expr& low_sum, const Expr& high_sum) {
  return i32(u32(low_sum) + (u32(high_sum) << 16));
}

}  // namespace

Expr pair_of_halves(const Expr& first, const Expr& second, const Expr& half) {
  auto part = [&](const Expr& weight) {
    return u32(u16(select(half == 0, weight, (weight + 0x8000) >> 16)));
  };
  return i32(part(first) | part(second) << 16);
}

Expr pillow_start(const Expr& half) { return select(half == 0, 1 << (kPillowBits - 1), 0); }

Expr pillow_level(const Expr& low_sum, const Expr& high_sum) {
  return u8_sat(i16(joined(low_sum, high_sum) >> kPillowBits));
}

// Taking 1 from a sum changes its level only in a tie.
Expr even_level(const Expr& low_sum, const Expr& high_sum) {
  return pillow_level(low_sum - (joined(low_sum, high_sum) >> kPillowBits & 1), high_sum);
}

Expr Sums::start(const Expr& half) const {
  return weights == Weights::Long ? pillow_start(half) : 1 << u32(bits - 1);
}

Expr Sums::level(const std::function<Expr(int)>& sum) const {
  return weights == Weights::Long ? pillow_level(sum(0), sum(1)) : u8_sat(sum(0) >> u32(bits));
}

Expr unrounded_level(const Expr& low_sum, const Expr& high_sum) {
  return f32(joined(low_sum, high_sum)) * (1.0F / (1 << kPillowBits));
}

// Beside 1.5 * 2^23 the spacing is 1, so the addition rounds, and leaves the result in the low
// bits.
Expr nearest_level(const Expr& value) { return u8_sat(i16(reinterpret<int>(value + 0x1.8p23F))); }

Expr opencv_row(const Expr& sum) { return i16(sum >> 4); }

Expr opencv_level(const Expr& upper, const Expr& lower, const Expr& weights,
                  const Expr& rounds_to_even) {
  auto share = [](const Expr& row, const Expr& weight) {
    return i16(i32(row) * i32(i16(weight)) >> 16);
  };
  Expr quarters = share(upper, weights) + share(lower, weights >> 16);
  return u8_sat((quarters + 2 - (i16(rounds_to_even) & ~(quarters >> 2))) >> 2);
}

Expr premultiplied(const Expr& level, const Expr& alpha) {
  Expr product = u16(level) * u16(alpha) + 128;
  return u8((product + (product >> 8)) >> 8);
}

// A quotient below 256 that is not whole lies too far from one for float32 to round it there.
Expr unpremultiplied(const Expr& level, const Expr& alpha) {
  return u8(i32(min(f32(level) * 255 / f32(select(alpha == 0, u8(255), alpha)), 255)));
}

Expr normalise(const Signature& in, const Element& type, const Expr& level, const Expr& mean,
               const Expr& deviation) {
  Expr leading = in.scalar(Float(32), "scale_leading"), rest = in.scalar(Float(32), "scale_rest");
  if (type.name == "u8") return level;
  // The first product is exact, so this rounds as one in float64 does, or a division by 255.
  Expr share = f32(level) * leading + f32(level) * rest;
  return type.round((share - mean) / deviation);
}

}  // namespace halokern::gen::pictures
