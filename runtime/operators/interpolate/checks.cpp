#include "runtime/operators/interpolate/checks.h"

#include "runtime/core/checks.h"
#include "runtime/core/chunks.h"

namespace halokern::detail {

void check_spatial_lengths(const Call& call, const char* name, const Dims& shape, int first_axis) {
  int64_t plane = 1;
  for (int axis = first_axis; axis < shape.size(); ++axis) {
    plane *= std::min(shape[axis], kMaxLength);
    if (shape[axis] > kMaxLength || plane > kMaxKernelIndex) {
      call.fail(ErrorCode::LimitExceeded, name, " may have ", kMaxLength,
                " elements along an axis and ", kMaxKernelIndex, " in one channel, got ", shape);
    }
  }
}

void check_spatial_strides(const Call& call, const Operand& operand, int first_axis) {
  for (int axis = first_axis; axis < operand->rank() && operand->element_count() > 0; ++axis) {
    if (std::abs(stride_along(*operand.view, axis)) <= kMaxKernelIndex) continue;
    call.fail(ErrorCode::LimitExceeded, "the spatial strides of ", operand.name, " may be at most ",
              kMaxKernelIndex, ", got ", operand->strides());
  }
}

void check_resized_types(const Call& call, const Operand& input, const Operand& output,
                         std::string_view weighted_mode, bool backward) {
  check_same_type(call, output, input);
  if (backward) check_float(call, input);
  if (!weighted_mode.empty() && !is_float(input->dtype()) && input->dtype() != DType::U8) {
    call.fail(ErrorCode::TypeMismatch, "mode ", weighted_mode,
              " takes the float types and uint8, got ", input->dtype());
  }
}

}  // namespace halokern::detail
