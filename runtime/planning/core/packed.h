// A tensor as a kernel takes it: itself, or a dense copy in scratch memory.
#pragma once

#include "runtime/core/arena.h"
#include "runtime/planning/core/repack.h"

namespace halokern::detail {

class Packed {
 public:
  // It stays where it is, and may be absent.
  explicit Packed(const ConstTensorView* given = nullptr) : given_(given) {}
  Packed(const ConstTensorView& given, const Dims& strides)
      : given_(&given),
        copy_(TensorView(nullptr, given.dtype(), given.shape(), strides, given.device())) {}
  // One that only the kernels use.
  static Packed temporary(const ConstTensorView& model, const Dims& strides) {
    Packed packed(model, strides);
    packed.given_ = nullptr;
    return packed;
  }

  size_t bytes() const { return copy_ ? Arena::padded(*copy_) : 0; }
  void place(std::byte* memory) {
    if (copy_)
      copy_ = TensorView(memory, copy_->dtype(), copy_->shape(), copy_->strides(), copy_->device());
  }
  void read(Call& call, std::byte* memory) {
    place(memory);
    if (copy_) repack(call, *given_, *copy_);
  }
  void write_back(Call& call) const {
    if (copy_ && given_ != nullptr) repack(call, *copy_, *given_);
  }
  const ConstTensorView* view() const { return copy_ ? &*copy_ : given_; }
  TensorView writable() const {
    const ConstTensorView& v = *view();
    return {const_cast<void*>(v.data()), v.dtype(), v.shape(), v.strides(), v.device()};
  }

 private:
  const ConstTensorView* given_;
  std::optional<TensorView> copy_;
};

}  // namespace halokern::detail
