// Multiplies the colours of a picture by its alpha, or divides them by it. A tensor is (channel, x,
// y), and the form's factor is the number of channels. The target is dense, and may be the source.
#pragma once

#include "generators/pictures/arithmetic.h"
#include "generators/signature.h"

namespace halokern::gen::pictures {

struct Alpha {
  explicit Alpha(const Spec& spec) : channels(spec.form.factor) {
    Expr level = source(c, x, y), alpha = source(channels - 1, x, y);
    result(c, x, y) = select(c == channels - 1, alpha, multiplies, premultiplied(level, alpha),
                             unpremultiplied(level, alpha));
    require_dense_rows(result.output_buffer());
    result.output_buffer().dim(1).set_stride(channels);
    result.bound(c, 0, channels);
  }

  int channels;
  Signature in;
  ImageParam source = in.strided(Halide::UInt(8), 3, "source");
  Expr multiplies = in.scalar(Halide::Bool(), "multiplies");
  Expr rows_per_task = in.integer("rows_per_task");
  Var c{"c"}, x{"x"}, y{"y"};
  Func result{"result"};
};

}  // namespace halokern::gen::pictures
