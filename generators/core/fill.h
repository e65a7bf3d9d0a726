// Writes the same bits to every element.
#pragma once

#include "generators/signature.h"

namespace halokern::gen {

struct Fill {
  explicit Fill(const Spec& spec) {
    result(d0, d1, d2, d3) = Halide::cast(spec.type(0).storage, bits);
    allow_any_strides(result.output_buffer());
  }

  Signature in;
  Expr bits = in.scalar(Halide::UInt(64), "bits");
  Var d0{"d0"}, d1{"d1"}, d2{"d2"}, d3{"d3"};
  Func result{"result"};
};

}  // namespace halokern::gen
