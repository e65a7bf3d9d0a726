// One bit an element: all that the gradient of a two-sloped activation needs from its input.
// A training step with a mask moves four tensors rather than five, and may work in place.
#pragma once

#include <cstddef>

#include "halokern/tensor.h"

namespace halokern {

std::size_t mask_bytes(const Dims& shape);

// Memory on the tensors' device, with no alignment. The format of its bits is private: a backward
// must get what a forward wrote through an equal view, in the same release of the library.
class MaskView {
 public:
  // The mask serves tensors of the shape, type and device of `like`, whose data is not read.
  // Any strides work, and dense tensors with their axes in the order of `like` are the fastest.
  MaskView(void* data, std::size_t bytes, const ConstTensorView& like);

  const TensorView& storage() const { return storage_; }
  // The dense tensor that the mask is fastest for. It has no data.
  const ConstTensorView& model() const { return model_; }

 private:
  TensorView storage_;
  ConstTensorView model_;
};

}  // namespace halokern
