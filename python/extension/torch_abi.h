// The part of PyTorch's stable C ABI, as of 2.10, that the extension uses. It is looked up in the
// running PyTorch, so the extension builds without it, and serves CPU and CUDA builds alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace halokern::torch {

using Status = std::int32_t;
using Handle = void*;
// One argument or result on the dispatcher's stack.
using Slot = std::uint64_t;
using BoxedKernel = void (*)(Slot* stack, std::uint64_t arguments, std::uint64_t results);

inline constexpr std::uint64_t kAbiVersion = std::uint64_t{2} << 56 | std::uint64_t{10} << 48;

// What the shortcut needs beyond that, and can do without. A mangled name spells out the
// parameters, so a function that has changed is not found.
inline constexpr const char* kWrap = "_Z16THPVariable_WrapRKN2at10TensorBaseE";
inline constexpr const char* kHasCallbacks = "_ZN2at12hasCallbacksEv";
// Its first word is 0 until a thread toggles a dispatch key.
inline constexpr const char* kThreadKeys = "_ZN3c104impl26raw_local_dispatch_key_setE";

// The stable ABI turns an exception into a status, which loses torch.OutOfMemoryError and its
// message. So a failed allocation is tried again with at::detail::empty_cuda or empty_cpu. The name
// that is looked up spells out their parameters, so a PyTorch with others has no such function.
struct AtenShape {
  const std::int64_t* lengths;
  std::size_t rank;
};
struct AtenDevice {
  std::int8_t type, index;
};
struct AtenTensor {
  void* implementation;
  ~AtenTensor() {}  // NOLINT(modernize-use-equals-default): it is returned through memory
};
using AtenEnum = std::optional<std::int8_t>;
using ThrowingEmpty = AtenTensor (*)(AtenShape, AtenEnum dtype, AtenEnum layout,
                                     std::optional<AtenDevice>, std::optional<bool> pinned,
                                     AtenEnum memory_format);

struct Abi {
  Status (*open_definitions)(const char* space, const char* file, std::uint32_t line, Handle*);
  Status (*open_kernels)(const char* space, const char* key, const char* file, std::uint32_t line,
                         Handle*);
  Status (*define)(Handle library, const char* schema);
  Status (*implement)(Handle library, const char* name, BoxedKernel, std::uint64_t version);
  Status (*call)(const char* name, const char* overload, Slot* stack, std::uint64_t version);

  Status (*rank)(Handle, std::int64_t*);
  Status (*sizes)(Handle, std::int64_t**);
  Status (*strides)(Handle, std::int64_t**);
  Status (*dtype)(Handle, std::int32_t*);
  Status (*device_type)(Handle, std::int32_t*);
  Status (*device_index)(Handle, std::int32_t*);
  Status (*const_data)(Handle, const void**);
  Status (*mutable_data)(Handle, void**);
  Status (*empty_strided)(std::int64_t rank, const std::int64_t* sizes, const std::int64_t* strides,
                          std::int32_t dtype, std::int32_t device_type, std::int32_t device_index,
                          Handle*);
  Status (*new_handle)(Handle, Handle*);
  Status (*delete_tensor)(Handle);

  Status (*list_size)(Handle, std::size_t*);
  Status (*list_item)(Handle, std::size_t, Slot*);
  Status (*delete_list)(Handle);

  Status (*thread_count)(std::uint32_t*);
  Status (*parallel_for)(std::int64_t begin, std::int64_t end, std::int64_t grain,
                         void (*run)(std::int64_t, std::int64_t, void*), void* closure);
  Status (*current_cuda_stream)(std::int32_t device_index, void**);  // null without CUDA
  ThrowingEmpty throwing_empty_cpu, throwing_empty_cuda;             // may be null

  std::int32_t dtypes[13];  // in the order of DType
  std::int32_t cpu, cuda;
};

const Abi& abi();
// Throws if PyTorch reported a failure.
void check(Status status, const char* action);

}  // namespace halokern::torch
