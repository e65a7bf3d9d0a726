// The tensors of the operators on enlarged logits: their checks, and how the kernels take them.
// generators/logits/operands.h is the other side.
#pragma once

#include "halokern/logits.h"
#include "kernels/resample.h"
#include "runtime/planning/resample/fill.h"
#include "runtime/planning/resample/problem.h"

namespace halokern::detail {

// Its source is the part of the logits that a window reads. The gradient's tables would otherwise
// grow with the inputs times the outputs.
class LogitProblem : public Problem {
 public:
  LogitProblem(const ConstTensorView& input, const ConstTensorView& target,
               const std::array<Band, 3>& bands, bool has_window);
  LogitProblem(const LogitProblem&) = delete;
  LogitProblem& operator=(const LogitProblem&) = delete;

  const Box read;

 private:
  ConstTensorView part_;
};

// Each checks the logits and what gives their enlarged size, and describes the call to the trace.
// `model` has the shape (N, C, spatial...).
LogitProblem checked_enlargement(Call& call, const Operand& input, const Operand& model,
                                 const LogitsResize& resize);
LogitProblem checked_enlargement_to_labels(Call& call, const Operand& input, const Operand& labels,
                                           const LogitsResize& resize);

// These pass an absent operand.
void check_exactly(const Call& call, const Operand& operand, DType type, const Dims& shape);
// A float type, bool or uint8, that broadcasts to the model.
void check_numbers(const Call& call, const Operand& operand, const Operand& model);
void check_gradient(const Call& call, const Operand& input, const Operand& grad_input);
// The shape of a loss, or of its gradient.
Dims checked_loss_shape(Call& call, Reduction reduction, const Dims& unreduced);

// (x, y, z, n), and (x, y, z, c, n). Axes that the tensor lacks are 1 long.
struct PixelBuffer : Buffer {
  explicit PixelBuffer(const ConstTensorView& view, int leading_axes = 1);
};
struct LogitBuffer : PixelBuffer {
  explicit LogitBuffer(const ConstTensorView& view) : PixelBuffer(view, 2) {}
};

ConstTensorView broadcast(const ConstTensorView& view, const Dims& shape);
// Contiguous, with the shape and the device of `model`.
inline ConstTensorView list_like(const ConstTensorView& model, const void* data, DType type) {
  return {data, type, model.shape(), model.device()};
}

class Labels {
 public:
  Labels(const Problem& problem, int64_t ignore_index);

  LabelsGroup arguments() const;
  // Throws if one is out of range. It takes a float32 of `scratch` for each.
  void check_range(Call& call, void* scratch) const;

 private:
  const Problem& problem_;
  int64_t ignore_index_;
  PixelBuffer buffer_;
};

class Numbers {
 public:
  Numbers(const std::optional<ConstTensorView>& view, const ConstTensorView& model)
      : bytes_(view ? static_cast<int>(size_of(view->dtype())) : 0),
        is_bfloat_(view && view->dtype() == DType::BF16),
        largest_byte_(view && view->dtype() == DType::Bool ? 1 : 255),
        buffer_(view ? broadcast(*view, model.shape()) : model) {}

  template <class Group>
  Group as() const {
    return {.bytes = bytes_,
            .is_bfloat = is_bfloat_,
            .largest_byte = largest_byte_,
            .bits8 = &buffer_,
            .bits16 = &buffer_,
            .bits32 = &buffer_,
            .bits64 = &buffer_};
  }

 private:
  int bytes_;
  bool is_bfloat_;
  std::uint8_t largest_byte_;
  LogitBuffer buffer_;
};

}  // namespace halokern::detail
