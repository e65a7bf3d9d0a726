#include "runtime/operators/logits/checks.h"

#include "runtime/core/checks.h"
#include "runtime/operators/interpolate/checks.h"
#include "runtime/operators/interpolate/options.h"

namespace halokern::detail {
namespace {

// So that whole blocks past the last pixel still have 32-bit indices.
constexpr int64_t kMostPixels = kMaxKernelIndex / 2;
// The table of the first resize covers all of it, however little the crop keeps.
constexpr int64_t kLongestVia = 1 << 22;

void check_mode(const Call& call, InterpolationMode mode) {
  if (mode != InterpolationMode::Area && mode <= InterpolationMode::Trilinear) return;
  call.fail(ErrorCode::InvalidArgument, "mode must be linear, nearest or nearest-exact, got ",
            name_of_mode(mode));
}

InterpolateOptions options_for(const LogitsResize& resize) {
  return {.mode = resize.mode,
          .align_corners = resize.align_corners,
          .modes = resize.modes,
          .window = resize.window};
}

LogitProblem enlargement_to(Call& call, const Operand& input, const Operand& target,
                            const Dims& shape, const LogitsResize& resize) {
  check_float(call, input);
  check_sizes(call, target.name, shape);
  for (const Operand& operand : {input, target}) check_spatial_strides(call, operand, 0);
  const InterpolateOptions options = options_for(resize);
  if (resize.modes.empty()) check_mode(call, resize.mode);
  for (const InterpolationMode mode : resize.modes) check_mode(call, mode);
  const std::array<Band, 3> bands =
      checked_bands(call, input->shape(), shape, options, /*transposed=*/false);
  if (Trace* trace = call.trace()) {
    describe(*trace, *input.view, shape, options);
    trace->word("target_dtype", name_of(target->dtype()));
  }
  return {*input.view, *target.view, bands, /*has_window=*/!resize.window.empty()};
}

void check_labels(const Call& call, const Operand& input, const Operand& labels) {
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
}

}  // namespace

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
  check_labels(call, input, labels);
  Dims shape = input->shape();
  for (int axis = 2; axis < shape.size(); ++axis) shape[axis] = labels->shape()[axis - 1];
  return enlargement_to(call, input, labels, shape, resize);
}

std::optional<Detour> checked_detour(Call& call, const Problem& enlargement,
                                     const LogitsResize& resize, const Dims& via,
                                     const Dims& crop) {
  if (via.size() == 0 && crop.size() == 0) return std::nullopt;
  const Dims& input = enlargement.source.shape();
  const int axes = input.size() - 2;
  if (!resize.window.empty())
    call.fail(ErrorCode::InvalidArgument, "window goes with neither via nor crop");
  if (via.size() != 0 && via.size() != axes) {
    call.fail(ErrorCode::InvalidArgument, "via must have a size for each of the ", axes,
              " spatial axes, got ", via);
  }
  if (crop.size() != 0 && crop.size() != 2 * axes) {
    call.fail(ErrorCode::InvalidArgument, "crop must have a start and a stop for each of the ",
              axes, " spatial axes, got ", crop);
  }

  // Only the lengths matter, so one plane stands for all.
  Dims from = {1, 1}, between = from, kept = from, to = from;
  Detour detour{};
  for (int axis = 0; axis < axes; ++axis) {
    const int64_t length = via.size() > 0 ? via[axis] : input[2 + axis];
    const int64_t start = crop.size() > 0 ? crop[2 * axis] : 0,
                  stop = crop.size() > 0 ? crop[2 * axis + 1] : length;
    if (length < 1) call.fail(ErrorCode::InvalidArgument, "via must be positive, got ", via);
    if (via.size() > 0 && length > kLongestVia)
      call.fail(ErrorCode::LimitExceeded, "via may have sizes of ", kLongestVia, ", got ", via);
    if (start < 0 || start >= stop || stop > length) {
      call.fail(ErrorCode::InvalidArgument, "crop needs 0 <= start < stop <= ", length,
                " on spatial axis ", axis, ", got (", start, ", ", stop, ")");
    }
    from.push_back(input[2 + axis]);
    between.push_back(length);
    kept.push_back(stop - start);
    to.push_back(enlargement.bands[axes - 1 - axis].outputs);
    detour.starts[axes - 1 - axis] = start;
  }
  detour.before = checked_bands(call, from, between, options_for(resize), /*transposed=*/false);
  detour.after = checked_bands(call, kept, to, options_for(resize), /*transposed=*/false);
  if (Trace* trace = call.trace())
    trace->list("via", via, std::identity()).list("crop", crop, std::identity());
  return detour;
}

void check_plane(const Call& call, const Problem& enlargement) {
  int64_t pixels = 1;
  for (const Band& band : enlargement.bands)
    pixels = std::min(pixels * band.outputs, kMostPixels + 1);
  if (pixels <= kMostPixels) return;
  call.fail(ErrorCode::LimitExceeded, "with via, crop, boxes or packing, a mask may have ",
            kMostPixels, " pixels, got ", enlargement.target.shape());
}

void check_full_size(Call& call, const Operand& input, const Operand& labels) {
  check_labels(call, input, labels);
  check_float(call, input);
  if (!std::equal(input->shape().begin() + 2, input->shape().end(), labels->shape().begin() + 1)) {
    call.fail(ErrorCode::ShapeMismatch, labels.name, " must have the spatial sizes of ", input.name,
              ", ", input->shape(), ", got ", labels->shape());
  }
  for (const Operand& operand : {input, labels}) check_spatial_strides(call, operand, 0);
  if (Trace* trace = call.trace())
    trace->input(*input.view).word("target_dtype", name_of(labels->dtype()));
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

}  // namespace halokern::detail
