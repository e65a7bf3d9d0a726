// The functions of the C API that belong to no family.
#include <cstring>

#include "runtime/c/boundary.h"

namespace hk = halokern;
using namespace hk::detail::c;

namespace {

// DLPack's ABI, which has never changed for this struct.
struct DlTensor {
  void* data;
  std::int32_t device_type, device_id, ndim;
  std::uint8_t code, bits;
  std::uint16_t lanes;
  const std::int64_t *shape, *strides;
  std::uint64_t byte_offset;
};

}  // namespace

const char* halokern_version() { return HALOKERN_VERSION_TEXT; }

int32_t halokern_cuda_device_count() {
  int count = 0;
  guarded("cuda_device_count", [&] { count = hk::cuda_device_count(); });
  return count;
}

halokern_status halokern_from_dlpack(const void* dl_tensor, halokern_tensor* tensor) {
  return guarded("from_dlpack", [&] {
    require("dl_tensor", dl_tensor);
    require("tensor", tensor);
    DlTensor dl{};
    std::memcpy(&dl, dl_tensor, sizeof dl);
    const hk::Device device = hk::detail::device_from_dlpack(dl.device_type, dl.device_id);
    *tensor = {static_cast<char*>(dl.data) + dl.byte_offset,
               static_cast<int32_t>(hk::detail::dtype_from_dlpack(dl.code, dl.bits, dl.lanes)),
               dl.ndim,
               dl.shape,
               dl.strides,
               static_cast<int32_t>(device.type),
               device.index};
  });
}

halokern_status halokern_mask_bytes(int32_t rank, const int64_t* shape, size_t* bytes) {
  return guarded("mask_bytes", [&] {
    require("bytes", bytes);
    *bytes = hk::mask_bytes(dims("shape", rank, shape));
  });
}

halokern_status halokern_contiguous_strides(int32_t rank, const int64_t* shape, int64_t* strides) {
  return guarded("contiguous_strides", [&] {
    copy_out("strides", hk::contiguous_strides(dims("shape", rank, shape)), strides);
  });
}

halokern_status halokern_channels_last_strides(int32_t rank, const int64_t* shape,
                                               int64_t* strides) {
  return guarded("channels_last_strides", [&] {
    copy_out("strides", hk::channels_last_strides(dims("shape", rank, shape)), strides);
  });
}
