#include "runtime/planning/logits/operands.h"

#include "runtime/core/checks.h"
#include "runtime/planning/logits/sums.h"
#include "runtime/operators/interpolate/options.h"
#include "runtime/operators/interpolate/checks.h"
#include "runtime/planning/resample/crop.h"

namespace halokern::detail {
namespace {

// So that whole blocks past the last pixel still have 32-bit indices.
constexpr int64_t kMostPixels = kMaxKernelIndex / 2;

LogitProblem enlargement_to(Call& call, const Operand& input, const Operand& target,
                            const Dims& shape, const LogitsResize& resize) {
  check_float(call, input);
  check_sizes(call, target.name, shape);
  for (const Operand& operand : {input, target}) check_spatial_strides(call, operand, 0);
  const InterpolateOptions options{.mode = resize.mode,
                                   .align_corners = resize.align_corners,
                                   .modes = resize.modes,
                                   .window = resize.window};
  const std::array<Band, 3> bands =
      checked_bands(call, input->shape(), shape, options, /*transposed=*/false);
  for (const Band& band : bands) {
    if (band.filter->picks() || band.filter->mode == InterpolationMode::Linear) continue;
    call.fail(ErrorCode::InvalidArgument, "mode must be linear, nearest or nearest-exact, got ",
              band.filter->name);
  }
  if (Trace* trace = call.trace()) {
    describe(*trace, *input.view, shape, options);
    trace->word("target_dtype", name_of(target->dtype()));
  }
  return {*input.view, *target.view, bands, /*has_window=*/!resize.window.empty()};
}

}  // namespace

LogitProblem::LogitProblem(const ConstTensorView& input, const ConstTensorView& target,
                           const std::array<Band, 3>& bands, bool has_window)
    : Problem{part_, target, bands},
      read(has_window ? cut_to_what_is_read(this->bands, input, /*alignment=*/1)
                      : Box::all_of(input)),
      part_(read.within(input)) {}

LogitProblem checked_enlargement(Call& call, const Operand& input, const Operand& model,
                                 const LogitsResize& resize) {
  check_sizes(call, input.name, input->shape());
  const Dims& shape = model->shape();
  if (model->rank() != input->rank() || shape[0] != input->shape()[0] ||
      shape[1] != input->shape()[1]) {
    call.fail(ErrorCode::ShapeMismatch, model.name, " must have the rank, N and C of ", input.name,
              ", ", input->shape(), ", got ", shape);
  }
  return enlargement_to(call, input, model, shape, resize);
}

LogitProblem checked_enlargement_to_labels(Call& call, const Operand& input, const Operand& labels,
                                           const LogitsResize& resize) {
  check_sizes(call, input.name, input->shape());
  if (labels->rank() != input->rank() - 1 || labels->shape()[0] != input->shape()[0]) {
    call.fail(ErrorCode::ShapeMismatch, labels.name, " must have the N and the spatial axes of ",
              input.name, ", ", input->shape(), ", and no C, got ", labels->shape());
  }
  if (input->shape()[1] == 0)
    call.fail(ErrorCode::ShapeMismatch, input.name, " must have at least one class");
  const DType type = labels->dtype();
  if (type != DType::U8 && type != DType::I16 && type != DType::I32 && type != DType::I64) {
    call.fail(ErrorCode::TypeMismatch, labels.name, " must be uint8, int16, int32 or int64, got ",
              type);
  }
  if (std::max(labels->element_count(), input->shape()[1]) > kMostPixels) {
    call.fail(ErrorCode::LimitExceeded, "there may be ", kMostPixels,
              " classes and as many pixels in all, got ", input->shape()[1], " and ",
              labels->element_count());
  }
  Dims shape = input->shape();
  for (int axis = 2; axis < shape.size(); ++axis) shape[axis] = labels->shape()[axis - 1];
  return enlargement_to(call, input, labels, shape, resize);
}

void check_exactly(const Call& call, const Operand& operand, DType type, const Dims& shape) {
  if (!operand) return;
  if (operand->dtype() != type)
    call.fail(ErrorCode::TypeMismatch, operand.name, " must be ", type, ", got ", operand->dtype());
  if (operand->shape() != shape) {
    call.fail(ErrorCode::ShapeMismatch, operand.name, " must have the shape ", shape, ", got ",
              operand->shape());
  }
  check_spatial_strides(call, operand, 0);
}

void check_numbers(const Call& call, const Operand& operand, const Operand& model) {
  if (!operand) return;
  const DType type = operand->dtype();
  if (!is_float(type) && type != DType::Bool && type != DType::U8) {
    call.fail(ErrorCode::TypeMismatch, operand.name, " must have a float type, bool or uint8, got ",
              type);
  }
  check_broadcasts(call, operand, model);
  check_spatial_strides(call, operand, 0);
  if (model->element_count() > kMostPixels) {
    call.fail(ErrorCode::LimitExceeded, model.name, " may have ", kMostPixels, " elements, got ",
              model->shape());
  }
}

void check_gradient(const Call& call, const Operand& input, const Operand& grad_input) {
  check_exactly(call, grad_input, input->dtype(), input->shape());
  if (input->element_count() > kMaxKernelIndex) {
    call.fail(ErrorCode::LimitExceeded, input.name, " may have ", kMaxKernelIndex,
              " elements, got ", input->shape());
  }
}

Dims checked_loss_shape(Call& call, Reduction reduction, const Dims& unreduced) {
  check_reduction(call, reduction);
  if (Trace* trace = call.trace()) trace->word("reduction", name_of_reduction(reduction));
  return reduction == Reduction::None ? unreduced : Dims();
}

PixelBuffer::PixelBuffer(const ConstTensorView& view, int leading_axes) : Buffer(view.data()) {
  auto add = [&](int axis) { then(view.shape()[axis], stride_along(view, axis)); };
  for (int axis = view.rank() - 1; axis >= view.rank() - 3; --axis) {
    if (axis >= leading_axes) {
      add(axis);
    } else {
      then(1, 0);
    }
  }
  for (int axis = leading_axes - 1; axis >= 0; --axis) add(axis);
}

ConstTensorView broadcast(const ConstTensorView& view, const Dims& shape) {
  Dims strides;
  for (int axis = view.rank() - shape.size(); axis < view.rank(); ++axis)
    strides.push_back(axis < 0 ? 0 : stride_along(view, axis));
  return {view.data(), view.dtype(), shape, strides, view.device()};
}

Labels::Labels(const Problem& problem, int64_t ignore_index)
    : problem_(problem), ignore_index_(ignore_index), buffer_(problem.target) {}

LabelsGroup Labels::arguments() const {
  return {.classes = problem_.channels(),
          .label_bytes = static_cast<int>(size_of(problem_.target.dtype())),
          .ignore_index = ignore_index_,
          .labels8 = &buffer_,
          .labels16 = &buffer_,
          .labels32 = &buffer_,
          .labels64 = &buffer_};
}

void Labels::check_range(Call& call, void* scratch) const {
  const auto& kernel = kernels::logits_bad_labels;
  const Variant& variant = call.require({kernel, all_of(DType::F32)}, {Layout::Strided});
  const PixelBuffer flags(list_like(problem_.target, scratch, DType::F32));
  const int64_t pixels = problem_.target.element_count();
  call.share_work(pixels, variant.knobs);
  call.launch(kernel, variant, "any",
              {.rows_per_task = units_per_task(variant.knobs, flags.extent(0)),
               .labels = arguments(),
               .target = &flags});
  add_up(call, {DType::F32, scratch, pixels}, scratch);

  float count = 0;
  if (!call.is_dry_run()) call.read_back(&count, scratch, sizeof(count));
  if (count != 0) {
    call.fail(ErrorCode::OutOfRange,
              "every element of target must be ignore_index, or at least 0 and less than ",
              problem_.channels());
  }
}

}  // namespace halokern::detail
