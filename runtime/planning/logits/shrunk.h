// A CPU's kernels on enlarged logits load the sources of a vector as one run, most of which is
// wasted if the rows shrink. Such logits take less memory once they are resized, so that comes
// first.
#pragma once

#include "runtime/planning/logits/operands.h"

namespace halokern::detail {

bool shrinks_first(const Call& call, const LogitProblem& problem);

// `at_their_size` is the operator with no resize. In a backward call it writes `gradient`.
void run_shrunk(Call& call, const LogitProblem& problem, const TensorView* grad_input,
                const std::function<void(const ConstTensorView& logits, const TensorView& gradient,
                                         const Context& context)>& at_their_size);

template <class Options>
Options without_its_resize(Options options) {
  options.resize = {};
  return options;
}

}  // namespace halokern::detail
