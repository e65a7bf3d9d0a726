// Launches the kernel of generators/core/repack.h.
#pragma once

#include "runtime/core/call.h"
#include "runtime/core/chunks.h"

namespace halokern::detail {

// The views have one shape and one size of element.
void repack(Call& call, const ConstTensorView& source, const ConstTensorView& target);
// Those that it takes, in the target's order.
Loops loops_of_copy(const ConstTensorView& source, const ConstTensorView& target);

// For a wrapper whose CPU tasks each copy a few boxes of the same loops.
class Repacker {
 public:
  // The loops are in the target's order, with the strides of kSource and kTarget.
  Repacker(Call& call, const Loops& loops, size_t element_bytes);

  void copy(Loops box, const void* source, void* target) const;

 private:
  const Call* call_;
  int64_t element_bytes_;
  int across_;
  const Variant *rows_ = nullptr, *interleaved_ = nullptr, *strided_ = nullptr;
};

}  // namespace halokern::detail
