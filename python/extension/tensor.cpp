#include "tensor.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace halokern::torch {
namespace {

// Whether the elements fill a block of memory with no gaps.
bool is_dense(const ConstTensorView& view) {
  std::array<int, kMaxRank> axes{};
  int* const end = axes.data() + view.rank();
  std::iota(axes.data(), end, 0);
  std::sort(axes.data(), end, [&](int a, int b) { return view.strides()[a] < view.strides()[b]; });
  std::int64_t expected = 1;
  return std::all_of(axes.data(), end, [&](int axis) {
    return view.shape()[axis] == 1 ||
           view.strides()[axis] == std::exchange(expected, expected * view.shape()[axis]);
  });
}

void parallel_for(int count, const std::function<void(int)>& task) {
  auto run = [](std::int64_t begin, std::int64_t end, void* closure) {
    for (std::int64_t i = begin; i < end; ++i)
      (*static_cast<const std::function<void(int)>*>(closure))(static_cast<int>(i));
  };
  check(abi().parallel_for(0, count, 1, run, const_cast<std::function<void(int)>*>(&task)),
        "run tasks");
}

// Throws the error that PyTorch's own allocation would.
[[noreturn]] void fail_to_allocate(DType type, const Dims& shape, Device device) {
  const Abi& a = abi();
  const bool on_cuda = device.type == DeviceType::Cuda;
  if (const ThrowingEmpty empty = on_cuda ? a.throwing_empty_cuda : a.throwing_empty_cpu) {
    const AtenDevice where{static_cast<std::int8_t>(on_cuda ? a.cuda : a.cpu),
                           static_cast<std::int8_t>(on_cuda ? device.index : -1)};
    const auto dtype = static_cast<std::int8_t>(a.dtypes[static_cast<size_t>(type)]);
    const Tensor unexpected(new AtenTensor(
        empty({shape.begin(), static_cast<size_t>(shape.size())}, dtype, {}, where, {}, {})));
  }
  // Programs that shrink their batch on failure look for these words.
  throw Error(ErrorCode::OutOfMemory, on_cuda ? "CUDA out of memory." : "out of memory");
}

detail::Overrides trusting() {
  detail::Overrides overrides;
  overrides.trusts_pointers = true;
  return overrides;
}

// Some tensors, as of functionalization, have none.
void check_memory(Status status) {
  if (status != 0) throw Error(ErrorCode::InvalidArgument, "a tensor has no memory of its own");
}

}  // namespace

Tensor Tensor::empty(DType type, const Dims& shape, const Dims& strides, Device device) {
  const bool on_cuda = device.type == DeviceType::Cuda;
  Handle handle = nullptr;
  const Status status = abi().empty_strided(
      shape.size(), shape.begin(), strides.begin(), abi().dtypes[static_cast<size_t>(type)],
      on_cuda ? abi().cuda : abi().cpu, on_cuda ? device.index : -1, &handle);
  if (status != 0) fail_to_allocate(type, shape, device);
  return Tensor(handle);
}

Tensor Tensor::empty_like(const ConstTensorView& view, DType type) const {
  if (is_dense(view)) return empty(type, view.shape(), view.strides(), view.device());

  Handle self = nullptr;
  check(abi().new_handle(handle_.get(), &self), "share a tensor");
  std::array<Slot, 6> stack = {reinterpret_cast<Slot>(self)};  // the options are all None
  if (abi().call("aten::empty_like", "", stack.data(), kAbiVersion) != 0)
    fail_to_allocate(view.dtype(), view.shape(), view.device());
  Tensor like(reinterpret_cast<Handle>(stack[0]));
  return type == view.dtype() ? std::move(like)
                              : empty(type, view.shape(), like.view().strides(), view.device());
}

template <class View, class Pointer>
View Tensor::view_at(Pointer data) const {
  const Abi& a = abi();
  Handle handle = handle_.get();
  std::int64_t rank = 0;
  std::int64_t *sizes = nullptr, *strides = nullptr;
  std::int32_t dtype = 0, device_type = 0, device_index = 0;
  check(a.rank(handle, &rank) | a.sizes(handle, &sizes) | a.strides(handle, &strides) |
            a.dtype(handle, &dtype) | a.device_type(handle, &device_type) |
            a.device_index(handle, &device_index),
        "describe a tensor");

  const std::int32_t* known = std::find(std::begin(a.dtypes), std::end(a.dtypes), dtype);
  if (known == std::end(a.dtypes)) {
    throw Error(ErrorCode::TypeMismatch,
                "no kernel takes complex, quantized or 8-bit float tensors");
  }
  if (device_type != a.cpu && device_type != a.cuda)
    throw Error(ErrorCode::DeviceMismatch, "the kernels run on the CPU and on CUDA only");
  Dims shape;
  Dims steps;
  for (std::int64_t axis = 0; axis < rank; ++axis) {
    shape.push_back(sizes[axis]);
    steps.push_back(strides[axis]);
  }
  return {data, static_cast<DType>(known - a.dtypes), shape, steps,
          device_type == a.cuda ? Device::cuda(device_index) : Device::cpu()};
}

bool Tensor::is_float() const {
  std::int32_t dtype = 0;
  const std::int32_t* const floats_end = abi().dtypes + static_cast<size_t>(DType::F64) + 1;
  return abi().dtype(handle_.get(), &dtype) == 0 &&
         std::find(abi().dtypes, floats_end, dtype) != floats_end;
}

ConstTensorView Tensor::view() const {
  const void* data = nullptr;
  check_memory(abi().const_data(handle_.get(), &data));
  return view_at<ConstTensorView>(data);
}

TensorView Tensor::mutable_view() const {
  void* data = nullptr;
  check_memory(abi().mutable_data(handle_.get(), &data));
  return view_at<TensorView>(data);
}

TorchContext::TorchContext(Device device) : device_(device), overrides_(trusting()) {
  allocate = [this](size_t bytes) {
    return scratch_
        .emplace(Tensor::empty(DType::U8, {static_cast<std::int64_t>(bytes)}, {1}, device_))
        .mutable_view()
        .data();
  };
  if (device.type == DeviceType::Cuda) {
    if (abi().current_cuda_stream == nullptr)
      throw Error(ErrorCode::DeviceUnavailable, "this PyTorch's GPU is not NVIDIA's");
    check(abi().current_cuda_stream(device.index, &stream), "give the CUDA stream");
    return;
  }
  std::uint32_t count = 1;
  check(abi().thread_count(&count), "count its threads");
  threads = static_cast<int>(count);
  parallel_for = torch::parallel_for;
}

}  // namespace halokern::torch
