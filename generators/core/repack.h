// Copies bits from one layout to another, so that a fast kernel can take them.
//
// Operands have four dimensions, and the form says what is known of the first two:
//   rows        the first is contiguous at both ends, and counts bytes
//   interleaved the first is contiguous in the target and the second in the source, and both hold
//               a whole vector
//   strided     nothing
//   tiled       nothing, and there are five dimensions, as Loops::fit_to_tiles orders them
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct Repack {
  explicit Repack(const Spec& spec) {
    const Layout layout = spec.form.layout;
    std::vector<Var> axes = {d0, d1, d2, d3};
    if (layout == Layout::Tiled) axes.emplace_back("d4");
    source = in.strided(spec.type(0).storage, static_cast<int>(axes.size()), "source");
    loaded(axes) = source(axes);
    result(axes) = loaded(axes);

    if (layout == Layout::Rows) require_dense_rows(source);
    if (layout == Layout::Interleaved) source.dim(1).set_stride(1);
    layout == Layout::Rows || layout == Layout::Interleaved
        ? require_dense_rows(result.output_buffer())
        : allow_any_strides(result.output_buffer());
  }

  Signature in;
  ImageParam source;
  Var d0{"d0"}, d1{"d1"}, d2{"d2"}, d3{"d3"};
  Func loaded{"loaded"}, result{"result"};
};

}  // namespace halokern::gen
