// The integer arithmetic of the libraries, and what is then made of a level.
//
// A weight of Pillow's has 22 bits of fraction. Both devices multiply pairs of bytes by pairs of
// 16-bit numbers, so a sum is kept as two: of the weights' low halves, and of their high halves.
// Those of torchvision are short: they have only a low half.
#pragma once

#include "abi/picture_records.h"
#include "generators/numerics/math.h"
#include "generators/signature.h"

namespace halokern::gen::pictures {

using detail::pictures::kOpenCvBits;
using detail::pictures::kPillowBits;

// The word with these halves of two weights. The low half is signed, like the high one.
Expr pair_of_halves(const Expr& first, const Expr& second, const Expr& half);

// What the sum of each half starts from, and the level that the two come to.
Expr pillow_start(const Expr& half);
Expr pillow_level(const Expr& low_sum, const Expr& high_sum);
Expr even_level(const Expr& low_sum, const Expr& high_sum);  // where Pillow rounds a tie up

// The same for either kind of weights. `bits` are those of a short one's fraction.
enum class Weights { Short, Long };
struct Sums {
  int halves() const { return weights == Weights::Long ? 2 : 1; }
  Expr start(const Expr& half) const;
  Expr level(const std::function<Expr(int half)>& sum) const;

  Weights weights;
  Expr bits;
};

// As pillow_level, from sums that started at 0, in float32; and the level nearest to such a value.
Expr unrounded_level(const Expr& low_sum, const Expr& high_sum);
Expr nearest_level(const Expr& value);

// OpenCV's horizontal sum as it keeps it, and the level between two of those.
Expr opencv_row(const Expr& sum);
Expr opencv_level(const Expr& upper, const Expr& lower, const Expr& weights,
                  const Expr& rounds_to_even);

// Pillow's premultiplication of a colour by its alpha, and the way back.
Expr premultiplied(const Expr& level, const Expr& alpha);
Expr unpremultiplied(const Expr& level, const Expr& alpha);

// The level itself for uint8, and otherwise (level * scale - mean) / deviation. It declares the
// scale.
Expr normalise(const Signature& in, const Element& type, const Expr& level, const Expr& mean,
               const Expr& deviation);

// On CUDA, adds the first or the second two bytes of a word, weighed by the halves of `weights`.
inline Expr add_pair(const Expr& sum, const Expr& weights, const Expr& word,
                     const Expr& is_second) {
  return intrinsic(Halide::Int(32), "llvm.nvvm.idp2a.s.u", {weights, word, is_second, sum});
}

}  // namespace halokern::gen::pictures
