// Where each point of a sampling lies. The points of an image are one list, in the output's order,
// and axes count from the innermost: x, y, z.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

using Values = std::vector<Expr>;

// Integers are sampled at positions in float32.
Halide::Type position_type(const Spec& spec);
// Declares NAME_x, NAME_y and NAME_z.
Values integers_per_axis(const Signature& in, const std::string& name);

// The output's own pixels.
class Lattice {
 public:
  Lattice(const Signature& signature, const Spec& spec);

  Expr index(int axis, const Expr& point) const;
  // What a column of an affine matrix multiplies: a coordinate in [-1, 1], or 1 for the last.
  Expr homogeneous(int column, const Expr& point) const;

  int axes;
  Halide::Type real;
  Signature in;
  Values lengths = integers_per_axis(in, "length");
  Expr first_point = in.integer("first_point");
  Expr align_corners = in.scalar(Halide::Bool(), "align_corners");
};

// A launch takes its coordinates from one of three tensors, so that these cost no variants.
struct Points {
  Points(const Signature& signature, const Spec& spec);

  Lattice lattice;
  Signature in;
  Expr is_affine = in.scalar(Halide::Bool(), "is_affine");
  Expr is_narrow = in.scalar(Halide::Bool(), "is_narrow");
  Expr adds_index = in.scalar(Halide::Bool(), "adds_index");
  ImageParam theta;         // (column, axis, image)
  ImageParam wide, narrow;  // a grid, as (axis, point, image)
  bool may_be_narrow;

  Var point{"point"}, image{"image"};
  Func coordinates{"coordinates"};  // one for each axis
};

}  // namespace halokern::gen
