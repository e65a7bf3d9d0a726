#include "halokern/mask.h"

#include <numeric>
#include <tuple>

#include "halokern/error.h"
#include "runtime/core/chunks.h"
#include "runtime/core/text.h"

namespace halokern {

using namespace detail;

namespace {

Dims dense_strides_like(const ConstTensorView& view) {
  std::array<int, kMaxRank> axes{};
  int* const end = axes.data() + view.rank();
  std::iota(axes.data(), end, 0);
  auto key = [&](int axis) {
    // An axis of length one may have the stride that cannot be negated.
    const int64_t stride = std::max(view.strides()[axis], -INT64_MAX);
    return std::tuple(stride == 0, std::abs(stride), -axis);
  };
  std::sort(axes.data(), end, [&](int a, int b) { return key(a) < key(b); });

  Dims strides = view.strides();
  int64_t stride = 1;
  std::for_each(axes.data(), end, [&](int axis) {
    strides[axis] = stride;
    stride *= std::max<int64_t>(view.shape()[axis], 1);
  });
  return strides;
}

}  // namespace

std::size_t mask_bytes(const Dims& shape) {
  return round_up(ConstTensorView(nullptr, DType::U8, shape).element_count(), kMaskBlock) / 8;
}

MaskView::MaskView(void* data, std::size_t bytes, const ConstTensorView& like)
    : storage_(data, DType::U8, {static_cast<int64_t>(mask_bytes(like.shape()))}, like.device()),
      model_(nullptr, like.dtype(), like.shape(), dense_strides_like(like), like.device()) {
  if (bytes >= static_cast<std::size_t>(storage_.element_count())) return;
  throw Error(ErrorCode::InvalidArgument, concat("a mask for the shape ", like.shape(), " needs ",
                                                 storage_.element_count(), " bytes, got ", bytes));
}

}  // namespace halokern
