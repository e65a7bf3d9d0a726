// The tensors of the operators on enlarged logits, as the kernels take them.
// generators/logits/operands.h is the other side.
#pragma once

#include "halokern/logits.h"
#include "kernels/logits.h"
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

  // Whether each logit is its own enlargement.
  bool is_at_full_size() const { return is_at_full_size_; }

  const Box read;

 private:
  ConstTensorView part_;
  bool is_at_full_size_;
};

// (x, y, z, n), and (x, y, z, c, n). Axes that the tensor lacks are 1 long.
struct PixelBuffer : Buffer {
  explicit PixelBuffer(const ConstTensorView& view, int leading_axes = 1);
};
struct LogitBuffer : PixelBuffer {
  explicit LogitBuffer(const ConstTensorView& view) : PixelBuffer(view, 2) {}
};

// By a test.
inline bool is_forced_to_be_general(const Call& call) {
  return call.overrides() != nullptr && call.overrides()->plan == "strided";
}

bool has_narrow_offsets(const ConstTensorView& view);
// Contiguous, with the shape and the device of `model`.
inline ConstTensorView list_like(const ConstTensorView& model, const void* data, DType type) {
  return {data, type, model.shape(), model.device()};
}

class Labels {
 public:
  Labels(const ConstTensorView& labels, int64_t classes, int64_t ignore_index);

  LabelsGroup arguments() const;
  // Throws if one is out of range. It takes a float32 of `scratch` for each.
  void check_range(Call& call, void* scratch) const;

 private:
  ConstTensorView view_;
  int64_t classes_, ignore_index_;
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
