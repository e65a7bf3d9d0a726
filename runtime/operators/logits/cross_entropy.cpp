// interpolate_cross_entropy and its gradient.
#include "runtime/operators/logits/checks.h"

namespace halokern {

using namespace detail;

namespace {

using EntropyOptions = InterpolateCrossEntropyOptions;

// A record has these lists of one number a pixel, and then these totals of weights.
enum List { kLargest, kInverseSums, kLists };
enum Total { kOfPixels, kOfClasses, kTotals };

// The operands that both directions have, checked.
class CrossEntropy {
 public:
  // `value` is the loss or its gradient.
  CrossEntropy(Call& call, const Operand& input, const Operand& target, const Operand& value,
               const Operand& record, const EntropyOptions& options)
      : problem(checked_enlargement_to_labels(call, input, target, options.resize)),
        type(compute_type(input->dtype())),
        pixels(target->element_count()),
        labels(problem, options.ignore_index),
        options_(options) {
    check_ranges(call, options);
    check_exactly(call, value, type, checked_loss_shape(call, options.reduction, target->shape()));
    check_exactly(call, record, type, {kLists * pixels + kTotals});
    check_exactly(call, {"weight", options.weight}, type, {problem.channels()});
    if (record && record->strides()[0] != 1)
      call.fail(ErrorCode::InvalidArgument, "record must be contiguous");
    if (options.weight) weights_.point_at(options.weight->data());
    weights_.then(problem.channels(), options.weight ? options.weight->strides()[0] : 0);
    class_total_.then(1, 1);
  }

  int64_t bytes_of(int64_t count) const { return count * static_cast<int64_t>(size_of(type)); }
  void* total_in(const void* record, Total total) const {
    return offset_by(record, bytes_of(kLists * pixels + total));
  }
  ConstTensorView list_in(const void* record, List list) const {
    return list_at(offset_by(record, bytes_of(list * pixels)));
  }
  ConstTensorView list_at(const void* data) const { return list_like(problem.target, data, type); }
  ClassesGroup classes(const void* record) {
    return {.label_smoothing = options_.label_smoothing,
            .is_smoothed = options_.label_smoothing != 0,
            .has_weights = options_.weight.has_value(),
            .weights = &weights_,
            .class_total = &class_total_.point_at(total_in(record, kOfClasses))};
  }

  LogitProblem problem;
  DType type;
  int64_t pixels;
  Labels labels;

 private:
  const EntropyOptions& options_;
  Buffer weights_, class_total_;
};

}  // namespace

Dims interpolate_cross_entropy_record_shape(const Dims& target_shape) {
  return {kLists * ConstTensorView(nullptr, DType::U8, target_shape).element_count() + kTotals};
}

void interpolate_cross_entropy(const ConstTensorView& input, const ConstTensorView& target,
                               const TensorView& loss, const std::optional<TensorView>& record,
                               const EntropyOptions& options, const Context& context) {
  Call call("interpolate_cross_entropy", context, input.device());
  const Operand logits("input", input), labels("target", target), value("loss", loss),
      kept("record", record), weight("weight", options.weight);
  CrossEntropy of(call, logits, labels, value, kept, options);
  call.begin({logits, labels, weight}, {value, kept}, /*in_place=*/false);
  const bool reduces = options.reduction != Reduction::None;
  if (of.pixels == 0 && !reduces) return;

  const auto& kernel = kernels::logits_cross_entropy;
  Enlargement sweep(call, {kernel, all_of(input.dtype())}, of.problem, {value, weight});
  const int64_t list = of.bytes_of(of.pixels);
  const int64_t loss_bytes = reduces ? list : 0;
  const auto [tables, losses, own_record] =
      split_scratch(call, sweep.table_bytes(), loss_bytes + list,
                    record ? 0 : kLists * list + of.bytes_of(kTotals));
  void* weights = offset_by(losses, loss_bytes);
  void* found = record ? record->data() : own_record;

  if (of.pixels > 0) {
    if (options.check_range) of.labels.check_range(call, weights);
    if (options.weight && options.label_smoothing != 0)
      add_up_serially(call, *options.weight, of.total_in(found, kOfClasses));
    const PixelBuffer first(reduces ? of.list_at(losses) : ConstTensorView(loss)),
        second(of.list_in(found, kLargest)), third(of.list_in(found, kInverseSums)),
        fourth(of.list_at(weights));
    call.launch(kernel, sweep.variant, "any",
                {.logits = sweep.prepare_sweep(tables),
                 .items = sweep.items(),
                 .labels = of.labels.arguments(),
                 .classes = of.classes(found),
                 .target = &first,
                 .target2 = &second,
                 .target3 = &third,
                 .target4 = &fourth});
  }
  const bool is_mean = options.reduction == Reduction::Mean;
  void* total_weight = of.total_in(found, kOfPixels);
  if (is_mean) add_up_mean(call, {of.type, losses, of.pixels, 2}, loss.data(), total_weight);
  if (options.reduction == Reduction::Sum) add_up(call, {of.type, losses, of.pixels}, loss.data());
  // The weight of a label that is out of range is NaN.
  if (void* witness = call.range_witness())
    add_up(call, {of.type, is_mean ? total_weight : weights, is_mean ? 1 : of.pixels}, witness);
}

void interpolate_cross_entropy_backward(const ConstTensorView& grad_output,
                                        const ConstTensorView& input, const ConstTensorView& target,
                                        const ConstTensorView& record, const TensorView& grad_input,
                                        const EntropyOptions& options, const Context& context) {
  Call call("interpolate_cross_entropy_backward", context, input.device());
  const Operand logits("input", input), labels("target", target), value("grad_output", grad_output),
      kept("record", record), weight("weight", options.weight), result("grad_input", grad_input);
  CrossEntropy of(call, logits, labels, value, kept, options);
  check_gradient(call, logits, result);
  call.begin({value, logits, labels, kept, weight}, {result}, /*in_place=*/false);
  if (of.pixels == 0) return;

  const auto& kernel = kernels::logits_cross_entropy_backward;
  LogitGradient gradient(call, {kernel, all_of(input.dtype())}, of.problem,
                         {value, weight, result});
  const PixelBuffer largest(of.list_in(record.data(), kLargest)),
      inverse_sums(of.list_in(record.data(), kInverseSums)),
      grads(broadcast(grad_output, target.shape()));
  Buffer total_weight(of.total_in(record.data(), kOfPixels));
  call.launch(kernel, gradient.variant, "any",
              {.logits = gradient.prepare(call.scratch(gradient.table_bytes())),
               .gradient = gradient.tiles(),
               .labels = of.labels.arguments(),
               .classes = of.classes(record.data()),
               .softmax = SoftmaxGroup{&largest, &inverse_sums},
               .grad_output = &grads,
               .total_weight = &total_weight.then(1, 1),
               .is_mean = options.reduction == Reduction::Mean,
               .target = gradient.prepare_target(grad_input)});
}

}  // namespace halokern
