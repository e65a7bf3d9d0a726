#include "runtime/core/checks.h"

#include "runtime/core/numbers.h"
#include "runtime/core/overlap.h"

namespace halokern::detail {

void check_float(const Call& call, const Operand& operand) {
  if (is_float(operand->dtype())) return;
  call.fail(ErrorCode::TypeMismatch, operand.name,
            " must be float16, bfloat16, float32 or float64, got ", operand->dtype());
}

void check_same_type(const Call& call, const Operand& operand, const Operand& model) {
  if (!operand || operand->dtype() == model->dtype()) return;
  call.fail(ErrorCode::TypeMismatch, operand.name, " must have the type of ", model.name, ", ",
            model->dtype(), ", got ", operand->dtype());
}

void check_same_shape(const Call& call, const Operand& operand, const Operand& model) {
  if (!operand || operand->shape() == model->shape()) return;
  call.fail(ErrorCode::ShapeMismatch, operand.name, " must have the shape of ", model.name, ", ",
            model->shape(), ", got ", operand->shape());
}

void check_broadcasts(const Call& call, const Operand& operand, const Operand& model) {
  if (!operand) return;
  const int missing = model->rank() - operand->rank();
  bool fits = missing >= 0;
  for (int axis = 0; fits && axis < operand->rank(); ++axis) {
    fits = operand->shape()[axis] == 1 || operand->shape()[axis] == model->shape()[missing + axis];
  }
  if (fits) return;
  call.fail(ErrorCode::ShapeMismatch, operand.name, " must broadcast to the shape of ", model.name,
            ", ", model->shape(), ", got ", operand->shape());
}

void check_alike(const Call& call, const Operand& model, std::initializer_list<Operand> others) {
  check_float(call, model);
  for (const Operand& other : others) {
    check_same_type(call, other, model);
    check_same_shape(call, other, model);
  }
}

void check_reduction(const Call& call, Reduction reduction) {
  if (reduction >= Reduction::None && reduction <= Reduction::Mean) return;
  call.fail(ErrorCode::InvalidArgument, "reduction must be None, Sum or Mean");
}

const char* name_of_reduction(Reduction reduction) {
  return std::array{"none", "sum", "mean"}.at(static_cast<size_t>(reduction));
}

void check_device(const Call& call, const Operand& operand, Device device) {
  if (operand->device() == device) return;
  call.fail(ErrorCode::DeviceMismatch, operand.name, " must be on ", device,
            " with the other tensors, got ", operand->device());
}

void check_pointer(const Call& call, const Operand& operand) {
  if (operand->element_count() == 0) return;
  if (operand->data() == nullptr)
    call.fail(ErrorCode::InvalidArgument, operand.name, " has a null pointer");
  const size_t size = size_of(operand->dtype());
  if ((reinterpret_cast<std::uintptr_t>(operand->data()) & (size - 1)) != 0) {
    call.fail(ErrorCode::InvalidArgument, operand.name, " is ", operand->dtype(),
              ", so its pointer must be a multiple of ", size, " bytes");
  }
}

void check_outside_scratch(const Call& call, const Operand& operand, const Scratch& scratch) {
  if (scratch.data == nullptr) return;
  if (scratch.bytes > kMaxElements) {
    call.fail(ErrorCode::LimitExceeded, "the scratch memory may have at most 2^56 bytes, got ",
              scratch.bytes);
  }
  const ConstTensorView bytes(scratch.data, DType::U8, {static_cast<int64_t>(scratch.bytes)});
  if (overlap(*operand.view, bytes))
    call.fail(ErrorCode::Overlap, operand.name, " overlaps the scratch memory");
}

void check_overlap(const Call& call, std::initializer_list<Operand> inputs,
                   std::initializer_list<Operand> outputs, bool in_place, bool has_addresses) {
  for (const Operand& output : outputs) {
    if (!output) continue;
    if (overlaps_itself(*output.view)) {
      call.fail(ErrorCode::Overlap, output.name, " overlaps itself: its shape is ", output->shape(),
                " and its strides are ", output->strides());
    }
    if (!has_addresses) continue;
    for (const Operand& input : inputs) {
      if (!input || (in_place && same_elements(*output.view, *input.view))) continue;
      if (overlap(*output.view, *input.view)) {
        call.fail(ErrorCode::Overlap, output.name, " overlaps ", input.name,
                  in_place ? "; it must be either apart from it or exactly the same view" : "");
      }
    }
    for (const Operand* other = outputs.begin(); other != &output; ++other) {
      if (*other && overlap(*output.view, *other->view)) {
        call.fail(ErrorCode::Overlap, output.name, " overlaps ", other->name);
      }
    }
  }
}

}  // namespace halokern::detail
