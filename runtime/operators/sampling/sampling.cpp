// grid_sample, warp_affine and their gradients.
#include "glue/sampling.h"

#include <span>

#include "runtime/core/checks.h"
#include "runtime/core/numbers.h"
#include "runtime/planning/sampling/sampling.h"

namespace halokern {

using namespace detail;

namespace {

// One call, with what both operators and both directions have in common.
class SamplingCall {
 public:
  // `result` is the output or its gradient.
  SamplingCall(const char* name, const ConstTensorView& input, const Operand& positions,
               const Operand& result, const GridSampleOptions& options, const Context& context)
      : call_(name, context, input.device()),
        input_("input", input),
        positions_(positions),
        result_(result),
        sampling_{input, *positions.view, std::string_view(positions.name) == "theta", options} {
    const char* mode = name_of("mode", options.mode, {"bilinear", "nearest", "bicubic", "labels"});
    const char* padding =
        name_of("padding_mode", options.padding_mode, {"zeros", "border", "reflection"});
    const char* coordinates =
        name_of("coordinates", options.coordinates, {"normalized", "pixels", "offsets"});
    check_shapes();
    check_types();
    if (Trace* trace = call_.trace()) {
      const Dims size = std::span(result->shape().begin() + 2, result->shape().end());
      trace->input(input).json("size", concat(size)).word("mode", mode);
      trace->word("padding_mode", padding).flag("align_corners", options.align_corners);
      if (!sampling_.is_affine)
        trace->word("coordinates", coordinates).word("grid_dtype", concat(positions->dtype()));
    }
  }

  void forward() {
    check_limits(call_, sampling_, result_, {positions_});
    call_.begin({input_, positions_}, {result_}, /*in_place=*/false);
    run_sampling(call_, sampling_, *result_.view);
  }

  void backward(const Operand& grad_input, const Operand& grad_positions) {
    check_alike(call_, input_, {grad_input});
    check_alike(call_, positions_, {grad_positions});
    check_limits(call_, sampling_, result_, {positions_, grad_input, grad_positions});
    if (Trace* trace = call_.trace())
      trace->flag("of_input", bool(grad_input)).flag("of_positions", bool(grad_positions));
    call_.begin({result_, input_, positions_}, {grad_input, grad_positions}, /*in_place=*/false);
    run_sampling_backward(call_, sampling_, *result_.view, grad_input, grad_positions);
  }

 private:
  template <class Enum>
  const char* name_of(const char* option, Enum value,
                      std::initializer_list<const char*> names) const {
    const auto index = static_cast<size_t>(value);
    if (index < names.size()) return names.begin()[index];
    call_.fail(ErrorCode::InvalidArgument, option, " is none of its ", names.size(), " values");
  }

  void check_shapes() const {
    const Dims &shape = input_->shape(), &given = positions_->shape();
    const int axes = sampling_.axes();
    if (axes != 2 && axes != 3) {
      call_.fail(ErrorCode::ShapeMismatch,
                 "input must have the shape (N, C, H, W) or (N, C, D, H, W), got ", shape);
    }
    if (std::find(shape.begin() + 2, shape.end(), 0) != shape.end())
      call_.fail(ErrorCode::ShapeMismatch, "input has no pixels to sample: its shape is ", shape);

    if (sampling_.is_affine && given != Dims{shape[0], axes, axes + 1}) {
      call_.fail(ErrorCode::ShapeMismatch, "theta must have the shape ",
                 Dims{shape[0], axes, axes + 1}, " for an input of ", shape, ", got ", given);
    }
    if (!sampling_.is_affine &&
        (given.size() != axes + 2 || given[0] != shape[0] || given[axes + 1] != axes)) {
      call_.fail(ErrorCode::ShapeMismatch, "grid must have the shape [", shape[0],
                 axes == 2 ? ", H, W, 2]" : ", D, H, W, 3]", " for an input of ", shape, ", got ",
                 given);
    }

    Dims expected = shape;
    for (int axis = 2; axis < shape.size(); ++axis) {
      expected[axis] = !sampling_.is_affine     ? given[axis - 1]
                       : axis < result_->rank() ? result_->shape()[axis]
                                                : shape[axis];
    }
    if (result_->shape() != expected) {
      call_.fail(ErrorCode::ShapeMismatch, result_.name, " must have the shape ", expected,
                 ", got ", result_->shape());
    }
  }

  void check_types() const {
    const DType type = input_->dtype(), given = positions_->dtype();
    const SamplingMode mode = sampling_.options.mode;
    if (mode == SamplingMode::Labels && is_float(type))
      call_.fail(ErrorCode::TypeMismatch, "the mode labels takes integers, got ", type);
    if (mode != SamplingMode::Labels && mode != SamplingMode::Nearest && !is_float(type)) {
      call_.fail(ErrorCode::TypeMismatch, "integers take the mode labels or nearest, and input is ",
                 type);
    }
    const bool may_be_narrow = is_16_bit_float(type) && !sampling_.is_affine;
    if (given != compute_type(type) && !(may_be_narrow && given == type)) {
      call_.fail(ErrorCode::TypeMismatch, positions_.name, " must be ", compute_type(type),
                 may_be_narrow ? concat(" or ", type) : "", " beside an input of ", type, ", got ",
                 given);
    }
    check_same_type(call_, result_, input_);
  }

  Call call_;
  Operand input_, positions_, result_;
  Sampling sampling_;
};

GridSampleOptions for_a_grid(const WarpAffineOptions& options) {
  return {.mode = options.mode,
          .padding_mode = options.padding_mode,
          .align_corners = options.align_corners};
}

}  // namespace

void grid_sample(const ConstTensorView& input, const ConstTensorView& grid,
                 const TensorView& output, const GridSampleOptions& options,
                 const Context& context) {
  SamplingCall("grid_sample", input, {"grid", grid}, {"output", output}, options, context)
      .forward();
}

void grid_sample_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                          const ConstTensorView& grid, const std::optional<TensorView>& grad_input,
                          const std::optional<TensorView>& grad_grid,
                          const GridSampleOptions& options, const Context& context) {
  SamplingCall("grid_sample_backward", input, {"grid", grid}, {"grad_output", grad_output}, options,
               context)
      .backward({"grad_input", grad_input}, {"grad_grid", grad_grid});
}

void warp_affine(const ConstTensorView& input, const ConstTensorView& theta,
                 const TensorView& output, const WarpAffineOptions& options,
                 const Context& context) {
  SamplingCall("warp_affine", input, {"theta", theta}, {"output", output}, for_a_grid(options),
               context)
      .forward();
}

void warp_affine_backward(const ConstTensorView& grad_output, const ConstTensorView& input,
                          const ConstTensorView& theta, const std::optional<TensorView>& grad_input,
                          const std::optional<TensorView>& grad_theta,
                          const WarpAffineOptions& options, const Context& context) {
  SamplingCall("warp_affine_backward", input, {"theta", theta}, {"grad_output", grad_output},
               for_a_grid(options), context)
      .backward({"grad_input", grad_input}, {"grad_theta", grad_theta});
}

}  // namespace halokern
