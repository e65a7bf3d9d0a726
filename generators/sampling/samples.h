// The kernels that read the input through windows: the forward, and the gradient of the positions.
//
// A form says what its vectors run along:
//   strided   nothing
//   rows      points on a CPU, and on a GPU channels at any stride
//   channels  channels, which are contiguous in the input and the output, and on a GPU aligned.
//   With
//             a strided store or load, the output or its gradient may have any strides.
#pragma once

#include "generators/sampling/window.h"

namespace halokern::gen {

// The input's pixels in each point's window, as they are stored.
struct Texels {
  Texels(const Signature& in, const Spec& spec, Window::Use use, int alignment);

  Expr operator()(const Values& corner, const Expr& channel, const Expr& point,
                  const Expr& image) const;

  Window window;
  ImageParam input;  // (offset, channel, image)
  Var x{"x"}, y{"y"}, z{"z"}, channel{"channel"};
  Var point = window.points.point, image = window.points.image;
  Func loaded{"texels"};
};

// Floats are blended. Integers are labels, for which the corners vote.
struct Samples {
  explicit Samples(const Spec& spec, int alignment = 1);

  Signature in;
  Expr tiles_per_task = in.integer("tiles_per_task");
  Texels texels;
  Func result{"result"};  // (channel, point, image)

 private:
  Expr texel(const Window::Corner& corner) const;
  Expr blend(const Element& type) const;
  Expr vote(const Expr& sign) const;
};

// For each corner it adds up the products of the texels and the incoming gradient over the
// channels, and only then applies the weights. A point has a team, whose members take `width`
// channels a step. The input has a whole step or more, and the last step is shifted inwards.
struct Slopes {
  Slopes(const Spec& spec, int team, int width = 1, int alignment = 1);

  Signature in;
  Expr tiles_per_task = in.integer("tiles_per_task");
  Texels texels;
  ImageParam grad_output;  // (channel, point, image)
  Var member{"member"}, axis{"axis"};
  RDom step;  // x within a step
  Func incoming{"incoming"}, products{"products"};
  Func shares{"shares"};  // of a member, for each axis
  Func result{"result"};  // (axis, point, image)
};

// Partial sums of the gradient of an affine matrix, from that of its points' coordinates. A part
// takes every `parts`th point.
struct AffineSums {
  explicit AffineSums(const Spec& spec);

  Signature in;
  Expr tiles_per_task = in.integer("tiles_per_task");
  Lattice lattice;
  Var part{"part"}, column{"column"}, axis{"axis"}, image{"image"};
  RDom step;
  Func sums{"sums"}, result{"result"};
};

}  // namespace halokern::gen
