// What cross entropy has in common at full size and on enlarged logits, in both directions.
#pragma once

#include "runtime/operators/logits/checks.h"

namespace halokern::detail {

class CrossEntropy {
 public:
  // A record ends in these totals of weights.
  enum Total { kOfPixels, kOfClasses, kTotals };

  // It checks all but the input and the target. `value` is the loss or its gradient, and the record
  // has so many `lists` of one number a pixel.
  CrossEntropy(Call& call, const ConstTensorView& input, const ConstTensorView& target,
               const Operand& value, const Operand& record, int lists,
               const CrossEntropyOptions& options);

  int64_t bytes_of(int64_t count) const { return count * static_cast<int64_t>(size_of(type)); }
  void* totals_in(const void* record) const { return offset_by(record, bytes_of(lists_ * pixels)); }
  void* total(const void* totals, Total which) const { return offset_by(totals, bytes_of(which)); }
  ClassesGroup classes(const void* totals);

  // The forward's first and last steps. `spare` has a float32 for each pixel if the range is
  // checked.
  void prepare(void* totals, void* spare) const;
  // There is a list of losses, unless the loss is unreduced, and then one of weights.
  void finish(const void* losses, const void* weights, int64_t length, const TensorView& loss,
              void* totals) const;

  void run_at_full_size(const TensorView& loss, const std::optional<TensorView>& record);
  void run_backward_at_full_size(const ConstTensorView& grad_output, const ConstTensorView& record,
                                 const TensorView& grad_input);

  DType type;
  int64_t pixels;

 private:
  Call& call_;
  const ConstTensorView &input_, &target_;
  int lists_;
  CrossEntropyOptions options_;
  Buffer weights_, class_total_;
};

}  // namespace halokern::detail
