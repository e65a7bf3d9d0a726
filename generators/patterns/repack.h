// Copies bits from one layout to another, so that a fast kernel can take them.
//
// Operands have four dimensions, and the form says what is known of the first two:
//   rows        the first is contiguous at both ends, and counts bytes
//   interleaved the first is contiguous in the target and the second in the source, and both hold
//               a whole vector
//   strided     nothing
#pragma once

#include "generators/patterns/buffers.h"
#include "generators/spec.h"

namespace halokern::gen {

struct Repack {
  // With `overshoots`, a schedule may compute past the end of the last dimension.
  Repack(const Spec& spec, bool overshoots) : source(spec.type(0).storage, 4, "source") {
    loaded(d0, d1, d2, d3) = source(d0, d1, d2, overshoots ? min(d3, source.dim(3).max()) : d3);
    result(d0, d1, d2, d3) = loaded(d0, d1, d2, d3);

    const Layout layout = spec.form.layout;
    layout == Layout::Rows ? require_dense_rows(source) : allow_any_strides(source);
    if (layout == Layout::Interleaved) source.dim(1).set_stride(1);
    layout == Layout::Strided ? allow_any_strides(result.output_buffer())
                              : require_dense_rows(result.output_buffer());
  }

  ImageParam source;
  Var d0{"d0"}, d1{"d1"}, d2{"d2"}, d3{"d3"};
  Func loaded{"loaded"}, result{"result"};
};

}  // namespace halokern::gen
