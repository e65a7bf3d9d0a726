#include "torch_abi.h"

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace halokern::torch {
namespace {

Abi load() {
  void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  auto bind = [&](auto& function, const std::string& name) {
    function = reinterpret_cast<std::decay_t<decltype(function)>>(dlsym(library, name.c_str()));
    if (function == nullptr)
      throw std::runtime_error("PyTorch lacks " + name + "; 2.10 or later is needed");
  };
  auto constant = [&](const std::string& name) {
    std::int32_t (*get)() = nullptr;
    bind(get, "aoti_torch_" + name);
    return get();
  };

  Abi a{};
  bind(a.open_definitions, "aoti_torch_library_init_def");
  bind(a.open_kernels, "aoti_torch_library_init_impl");
  bind(a.define, "aoti_torch_library_def");
  bind(a.implement, "torch_library_impl");
  bind(a.call, "torch_call_dispatcher");
  bind(a.rank, "aoti_torch_get_dim");
  bind(a.sizes, "aoti_torch_get_sizes");
  bind(a.strides, "aoti_torch_get_strides");
  bind(a.dtype, "aoti_torch_get_dtype");
  bind(a.device_type, "aoti_torch_get_device_type");
  bind(a.device_index, "aoti_torch_get_device_index");
  bind(a.const_data, "torch_get_const_data_ptr");
  bind(a.mutable_data, "torch_get_mutable_data_ptr");
  bind(a.empty_strided, "aoti_torch_empty_strided");
  bind(a.new_handle, "aoti_torch_new_tensor_handle");
  bind(a.delete_tensor, "aoti_torch_delete_tensor_object");
  bind(a.list_size, "torch_list_size");
  bind(a.list_item, "torch_list_get_item");
  bind(a.delete_list, "torch_delete_list");
  bind(a.thread_count, "torch_get_num_threads");
  bind(a.parallel_for, "torch_parallel_for");

  std::int32_t* next = a.dtypes;
  for (const char* name : {"float16", "bfloat16", "float32", "float64", "uint8", "int8", "int16",
                           "int32", "int64", "bool", "uint16", "uint32", "uint64"}) {
    *next++ = constant(std::string("dtype_") + name);
  }
  a.cpu = constant("device_type_cpu");
  a.cuda = constant("device_type_cuda");

  auto find_allocator = [&](const std::string& name) {
    const std::string symbol =
        "_ZN2at6detail" + std::to_string(name.size()) + name +
        "EN3c108ArrayRefIlEESt8optionalINS1_10ScalarTypeEES4_INS1_6LayoutEES4_INS1_6DeviceEES4_"
        "IbES4_INS1_12MemoryFormatEE";
    return reinterpret_cast<ThrowingEmpty>(dlsym(library, symbol.c_str()));
  };
  a.throwing_empty_cpu = find_allocator("empty_cpu");

  library = dlopen("libtorch_cuda.so", RTLD_LAZY | RTLD_NOLOAD);
  if (library != nullptr) {
    bind(a.current_cuda_stream, "aoti_torch_get_current_cuda_stream");
    a.throwing_empty_cuda = find_allocator("empty_cuda");
  }
  return a;
}

}  // namespace

const Abi& abi() {
  static const Abi loaded = load();
  return loaded;
}

void check(Status status, const char* action) {
  if (status != 0)
    throw std::runtime_error(std::string("in halokern: PyTorch could not ") + action);
}

}  // namespace halokern::torch
