// PyTorch's tensors as halokern's views, and its threads, stream and allocator as a Context.
#pragma once

#include <halokern/halokern.h>

#include <memory>
#include <optional>

#include "runtime/core/overrides.h"
#include "torch_abi.h"

namespace halokern::torch {

using std::int64_t;

class Tensor {
 public:
  // Takes over the handle.
  explicit Tensor(Handle handle) : handle_(handle, abi().delete_tensor) {}

  // Its owner must outlive it.
  static Tensor borrow(Handle handle) {
    return {handle, [](Handle /*kept*/) { return Status{0}; }};
  }
  static Tensor empty(DType type, const Dims& shape, const Dims& strides, Device device);
  // As torch.empty_like: dense, with the axes in the order that this tensor has them.
  Tensor empty_like(const ConstTensorView& view, DType type) const;

  bool is_float() const;
  ConstTensorView view() const;
  TensorView mutable_view() const;
  Handle handle() const { return handle_.get(); }
  Handle release() { return handle_.release(); }

 private:
  Tensor(Handle handle, Status (*release)(Handle)) : handle_(handle, release) {}

  template <class View, class Pointer>
  View view_at(Pointer data) const;

  std::unique_ptr<void, Status (*)(Handle)> handle_;
};

template <size_t Count>
using Tensors = std::array<Tensor, Count>;

class TorchContext : public Context {
 public:
  explicit TorchContext(Device device);
  TorchContext(const TorchContext&) = delete;
  TorchContext& operator=(const TorchContext&) = delete;

 private:
  Device device_;
  detail::ScopedOverrides overrides_;
  // PyTorch's allocator keeps freed memory for this stream, so it may go before the work is done.
  std::optional<Tensor> scratch_;
};

}  // namespace halokern::torch
