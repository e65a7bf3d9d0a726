// What kernels assume of their buffers. The wrapper checks it; the generated code does not.
#pragma once

#include <Halide.h>

namespace halokern::gen {

inline void start_at_zero(Halide::OutputImageParam buffer) {
  for (int d = 0; d < buffer.dimensions(); ++d) buffer.dim(d).set_min(0);
}

inline void allow_any_strides(Halide::OutputImageParam buffer) {
  start_at_zero(buffer);
  buffer.dim(0).set_stride(Halide::Expr());
}

// Rows are contiguous, and start a multiple of `alignment` elements apart.
inline void align_row_strides(Halide::OutputImageParam buffer, int alignment) {
  buffer.dim(0).set_stride(1);
  for (int d = 1; d < buffer.dimensions() && alignment > 1; ++d) {
    buffer.dim(d).set_stride(buffer.dim(d).stride() / alignment * alignment);
  }
}

inline void require_dense_rows(const Halide::OutputImageParam& buffer, int alignment = 1) {
  start_at_zero(buffer);
  align_row_strides(buffer, alignment);
}

// As above, and rows hold whole vectors.
inline void require_whole_vectors(Halide::OutputImageParam buffer, int lanes) {
  require_dense_rows(buffer, lanes);
  if (lanes > 1) buffer.dim(0).set_extent(buffer.dim(0).extent() / lanes * lanes);
}

// A branch, not a select: `value` may read a buffer that is absent. It must do so in one place, as
// Halide lifts a repeated load out of its branch.
inline Halide::Expr only_if(const Halide::Expr& condition, const Halide::Expr& value,
                            const Halide::Expr& otherwise) {
  using Halide::Internal::Call;
  return Call::make(value.type(), Call::if_then_else, {condition, value, otherwise},
                    Call::PureIntrinsic);
}

// `value` with other expressions in place of some of its variables.
inline Halide::Expr with(Halide::Expr value,
                         const std::vector<std::pair<Halide::Var, Halide::Expr>>& replacements) {
  for (const auto& [var, other] : replacements)
    value = Halide::Internal::graph_substitute(var.name(), other, value);
  return value;
}

// Skips the points of `r` where `index` reaches `extent`. The promise hides this from bounds
// inference, whose tighter bounds would vary at run time and push values out of their registers.
inline void guard(Halide::RDom& r, const Halide::Expr& index, const Halide::Expr& extent) {
  r.where(likely(Halide::Internal::promise_clamped(index, 0, Halide::Int(32).max()) < extent));
}

}  // namespace halokern::gen
