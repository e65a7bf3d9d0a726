// The gradient of a sampling's input, in which many points may add to one pixel.
//
// The sums of a group of channels lie side by side, whatever the tensors' layouts. So a tap adds to
// one run of memory, even where the points are scattered. Tensors are (lane, place, group, image).
// A form's factor, if it has one, is the size of a group.
#pragma once

#include "generators/sampling/window.h"

namespace halokern::gen {

struct Scatter {
  explicit Scatter(const Spec& spec);

  int lanes;
  Signature in;
  Expr tiles_per_task = in.integer("tiles_per_task");
  Window window;
  ImageParam grad_output;
  Var lane{"lane"}, pixel{"pixel"}, group{"group"}, corner{"corner"};
  Var point = window.points.point, image = window.points.image;
  Func incoming{"incoming"}, weights{"weights"}, result{"result"};
  RDom each;  // x is over the corners

 protected:
  // Of `each`.
  Values corner_of_each() const;
};

// For a CPU. One thread has all the sums of a group, and adds its points in order, in float64.
struct OrderedScatter : Scatter {
  explicit OrderedScatter(const Spec& spec);

  Func terms{"terms"}, sums{"sums"};
};

// A GPU adds in any order, and so in 64-bit fixed point, where the order does not matter. The two
// lowest bits say whether a sum has met an infinity of either sign. A NaN sets both.
class FixedPoint {
 public:
  FixedPoint(const Signature& signature, Halide::Type real);

  Expr scaled(const Expr& value, const Expr& image) const;
  // `term` is scaled.
  static Expr with_term(const Expr& sum, const Expr& term);
  Expr value(const Expr& sum, const Expr& image) const;

 private:
  Expr times_unit(const Expr& value, int power, const Expr& image) const;

  Signature in_;
  ImageParam largest_;                   // of each image's finite gradients
  Expr bits_ = in_.integer("headroom");  // that the largest may fill
};

struct FixedPointScatter : Scatter {
  explicit FixedPointScatter(const Spec& spec);

  FixedPoint fixed;
  Func scaled{"scaled"};

 protected:
  // The term of the corner of `each`, which it keeps to the terms that change a sum.
  Expr term_of_each(const Expr& lane, const Expr& point, const Expr& group, const Expr& image);
};

// The result is the sums, which start from zero.
struct AtomicScatter : FixedPointScatter {
  explicit AtomicScatter(const Spec& spec);
};

// For few points, whose sums would take longer to clear and to round than to add. A tile of one
// channel's pixels goes through all the points, and keeps the terms that fall in it.
struct TiledScatter : FixedPointScatter {
  TiledScatter(const Spec& spec, int pixels, int threads);

  Var tile{"tile"};
  Func sums{"sums"};
};

// Rounds the sums of an AtomicScatter.
struct FinishedSums {
  explicit FinishedSums(const Spec& spec);

  Signature in;
  ImageParam sums;
  Var lane{"lane"}, pixel{"pixel"}, group{"group"}, image{"image"};
  Func result{"result"};
};

// One level of a search for each image's largest finite magnitude. A part takes every `parts`th.
struct Largest {
  explicit Largest(const Spec& spec);

  Signature in;
  Var part{"part"}, image{"image"};
  RDom step;
  Func largest{"largest"}, result{"result"};
};

}  // namespace halokern::gen
