#include "runtime/c/mask.h"

using namespace halokern::detail::c;

halokern::MaskView halokern::detail::c::mask_view(const halokern_mask* mask) {
  require("mask", mask);
  return {mask->data, mask->bytes, view("the mask's like", mask->like)};
}

halokern_status halokern_mask_bytes(int32_t rank, const int64_t* shape, size_t* bytes) {
  return guarded("mask_bytes", [&] {
    require("bytes", bytes);
    *bytes = halokern::mask_bytes(dims("shape", rank, shape));
  });
}
